import { followStation } from "./live.js";
import { takeUploads } from "./uploads.js";

takeUploads();
followStation();
