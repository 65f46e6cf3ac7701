"""The seven sky types of MGCD, which group the WMO's genera by their look."""

CLEAR_SKY = "clear"
SKY_TYPES = (
    "cumulus",
    "altocumulus",
    "cirrus",
    CLEAR_SKY,
    "stratocumulus",
    "cumulonimbus",
    "mixed",
)
