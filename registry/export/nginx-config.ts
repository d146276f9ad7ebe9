import { FILES_PATH, MODULES_PATH, PROVIDERS_PATH } from "../catalog/catalog.ts";
import { DISCOVERY_PATH } from "../catalog/documents.ts";
import { CACHE_CONTROL } from "../http/answer.ts";
import { SITE_PRIVATE_FOLDER } from "../ports/site.ts";
import { HEADER_LINKS, locationDirectives } from "./module-header.ts";
import { CLIENT_LISTS, FOLDER_DOCUMENT } from "./package-parts.ts";

export const NGINX_CONFIG_NAME = "nginx.conf";

const NAME = "[\\w.-]+";
const PACKAGE = `(?:${PROVIDERS_PATH}|${MODULES_PATH}/${NAME})/${NAME}/${NAME}`;
const CAPITAL_IN_ADDRESS = `(?:${PROVIDERS_PATH}(?:/[^/]+)?|${MODULES_PATH}(?:/[^/]+){0,2})/[^/A-Z]*[A-Z]`;
const VERSION = "\\d[\\w.+-]*";
/** Without it, caches guess a lifetime from a file's age, and may hide a new version for days. */
const CACHE_BRIEFLY = `add_header Cache-Control "${CACHE_CONTROL}";`;
const JSON_ANSWERS = `${CACHE_BRIEFLY}
    types { }
    default_type application/json;
    log_not_found off;
    error_page 403 404 = @tofu_not_found;
    error_page 405 = @tofu_read_only;`;

/** nginx has no function for it. A rule takes one letter, and the location repeats until none is left. */
function lowerCaseRules(): string[] {
  const rules = [..."abcdefghijklmnopqrstuvwxyz"].map(
    (letter) => `rewrite ^(.*)${letter.toUpperCase()}(.*)$ $1${letter}$2;`,
  );
  return [...rules, ...rules, ...rules];
}

function errorLocation(name: string, status: number, code: string, message: string): string {
  return `location @${name} {
    types { }
    default_type application/json;
    add_header Cache-Control no-store always;
    return ${status} '${JSON.stringify({ errors: [message], code })}';
}`;
}

/** The same for every export: it names no package and no folder. */
export function nginxConfig(): string {
  return `# Written by \`tofu-registry generate\`, which also replaces it. Use it in a server block:
#
#     root /path/to/export;
#     include /path/to/export/${SITE_PRIVATE_FOLDER}/${NGINX_CONFIG_NAME};

location ^~ /${SITE_PRIVATE_FOLDER} {
    return 404;
}

location = ${DISCOVERY_PATH} {
    ${JSON_ANSWERS}
}

location ^~ /v1/ {
    ${JSON_ANSWERS}

    # Addresses match in any letter case. Versions do not.
    location ~ "^(?=${CAPITAL_IN_ADDRESS})(?<tofu_address>${PACKAGE})(?<tofu_rest>/.*|)$" {
        rewrite ^ $tofu_address;
        ${lowerCaseRules().join("\n        ")}
        rewrite ^ $uri$tofu_rest last;
    }

    # Where a list lacks versions, tofu and terraform get a form of it from which they print why.
    location ~ "^${PACKAGE}/versions$" {
        set $tofu_form "";
        if (-f $document_root/${CLIENT_LISTS}$uri) { set $tofu_form two; }
        if ($http_x_terraform_version) { set $tofu_form $tofu_form-client; }
        if ($tofu_form = two-client) {
            add_header Cache-Control "private, no-cache";
            rewrite ^ /${CLIENT_LISTS}$uri break;
        }
        if ($tofu_form = two) {
            add_header Vary X-Terraform-Version;
            ${CACHE_BRIEFLY}
        }
    }
    location ~ "^${PROVIDERS_PATH}/${NAME}/${NAME}/${VERSION}/download/\\w+/\\w+$" { }

    location ~ "^${MODULES_PATH}/(?<tofu_version>${NAME}/${NAME}/${NAME}/${VERSION})/download$" {
        set $tofu_link $document_root/${HEADER_LINKS}/$tofu_version;
        if (!-f $tofu_link) { return 404; }
        rewrite ^ /v1/module-download last;
    }

    # The link leads to a copy of the answer whose name spells the location, with | for each slash.
    location = /v1/module-download {
        internal;
        alias $tofu_link;
        ${locationDirectives().join("\n        ")}
        add_header X-Terraform-Get $tofu_location;
        ${CACHE_BRIEFLY}
        if ($http_user_agent ~* dependabot) {
            add_header X-Terraform-Get $tofu_location;
            add_header Cache-Control no-store;
            return 204;
        }
    }

    location ~ "^${PROVIDERS_PATH}/.+/SHA256SUMS$" {
        default_type "text/plain; charset=utf-8";
    }
    location ~ "^${PROVIDERS_PATH}/.+/SHA256SUMS\\.sig$" {
        default_type application/octet-stream;
    }
    location ~ "^${FILES_PATH}/[0-9a-f]{64}/[^/]+$" {
        default_type application/octet-stream;
        add_header Cache-Control "public, max-age=31536000, immutable";
    }

    # A package and a version are routes, and also folders of other routes.
    location ~ "^(?<tofu_folder>${PACKAGE}(?:/${VERSION})?)/?$" {
        rewrite ^ $tofu_folder/${FOLDER_DOCUMENT} break;
    }
    location ~ "^(?<tofu_address>${PACKAGE})/v(?<tofu_rest>\\d.*)$" {
        rewrite ^ $tofu_address/$tofu_rest last;
    }

    return 404;
}

${errorLocation("tofu_not_found", 404, "not-found", "This registry has no such package, version or platform. Check the address and its version list.")}

${errorLocation("tofu_read_only", 405, "method-not-allowed", "The protocols are read-only. Use GET.")}
`;
}
