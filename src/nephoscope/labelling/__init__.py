"""The page on which a camera's owner paints masks, mends its profile and adapts the model."""
