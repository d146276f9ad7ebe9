// Loading the whole app takes seconds, so the cases that run it in-process share one file's process.
import "./dead-ends.cases.ts";
import "./key-life.cases.ts";
import "./key-page.cases.ts";
import "./openapi.cases.ts";
import "./outsiders.cases.ts";
import "./sign-in.cases.ts";
import "./submissions.cases.ts";
import "./unowned.cases.ts";
