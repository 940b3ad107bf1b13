import { sqlite } from "./adapters/sqlite.js";

export default sqlite("DELETE", "FULL");
