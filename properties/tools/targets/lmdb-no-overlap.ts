import { lmdb } from "./adapters/lmdb.js";

export default lmdb({ overlappingSync: false });
