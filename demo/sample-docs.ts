/** The files in the sample repositories, by path. */

/** Markdown, written with ´ for the backtick, which would end the string. */
const markdown = (text: string): string => text.replaceAll("´", "`");

function page(title: string, subcategory: string, body: string): string {
  return markdown(`---\npage_title: "${title}"\nsubcategory: "${subcategory}"\n---\n\n# ${title}\n${body}`);
}

const STATION = `resource "weather_station" "harbour" {
  name     = "Harbour mast"
  interval = 60 # seconds

  location {
    latitude  = 59.91
    longitude = 10.75
  }
}`;

const ALERT = `resource "weather_alert" "gale" {
  station_id = weather_station.harbour.id
  metric     = "wind_speed"
  above      = 17.2
}`;

export const PROVIDER_FILES: Record<string, string> = {
  "README.md": markdown(`# Weather provider

Manages weather stations, and the alerts that their readings raise. It is a sample: it installs, and does nothing.

## Example

´´´hcl
${STATION}
´´´

## Where to go next

- [Getting started](docs/guides/getting-started.md) sets up a station and its first alert.
- [´weather_station´](docs/resources/station.md) and [´weather_alert´](docs/resources/alert.md) are the resources.
`),
  "docs/index.md": page(
    "Weather provider",
    "",
    `
Manages [stations](resources/station.md) and their [alerts](resources/alert.md).

## Example usage

´´´terraform
provider "weather" {
  units = "metric"
}
´´´

## Arguments

- ´units´ (String, optional) ´metric´ or ´imperial´. The default is ´metric´.
`,
  ),
  "docs/guides/getting-started.md": page(
    "Getting started",
    "",
    `
## Add a station

´´´terraform
${STATION}
´´´

## Raise an alert

´´´terraform
${ALERT}
´´´

-> **Tip:** every metric is in [the alert's reference](../resources/alert.md#metrics).
`,
  ),
  "docs/resources/station.md": page(
    "weather_station",
    "",
    `
A station reports wind, rain and temperature from one place. A [´weather_alert´](alert.md) acts on its readings.

## Example usage

´´´terraform
${STATION}
´´´

~> **Note:** changing ´location´ replaces the station, and its readings are lost.

## Arguments

- ´name´ (String, required) What the station is called in alerts.
- ´interval´ (Number, optional) Seconds between readings. The default is 300.
- ´location´ (Block, required) Its ´latitude´ and ´longitude´, in degrees.

## Import

´´´shell
tofu import weather_station.harbour st-4711
´´´
`,
  ),
  "docs/resources/alert.md": page(
    "weather_alert",
    "",
    `
Fires when a [station's](station.md) reading passes a threshold.

## Example usage

´´´terraform
${ALERT}
´´´

## Metrics

| Metric | Unit | Measured over |
|---|---|---|
| ´wind_speed´ | m/s | 10 minutes |
| ´rainfall´ | mm | 1 hour |
| ´temperature´ | °C | 1 minute |
`,
  ),
  "docs/data-sources/forecast.md": page(
    "weather_forecast",
    "",
    `
The coming days at a [station](../resources/station.md).

´´´terraform
data "weather_forecast" "week" {
  station_id = weather_station.harbour.id
  days       = 7
}
´´´
`,
  ),
  "docs/functions/to_celsius.md": page(
    "to_celsius",
    "",
    `
Converts degrees Fahrenheit.

´´´terraform
output "boiling" {
  value = provider::weather::to_celsius(212)
}
´´´
`,
  ),
};

export const MODULE_FILES: Record<string, string> = {
  "README.md": markdown(`# Greeting

Says hello, in the language of your choice. [The banner submodule](modules/banner) puts a frame around it, and
[the team example](examples/team) greets several people.

> [!NOTE]
> It creates nothing outside your state.
`),
  "main.tf": `terraform {
  required_version = ">= 1.4"
}

variable "name" {
  description = "Who is greeted."
  type        = string
  default     = "the registry's visitor"
}

variable "style" {
  description = "How to say it. The \`language\` is \`en\` or \`fr\`."
  type = object({
    language = optional(string, "en")
    loud     = optional(bool, false)
  })
  default = {}
}

resource "terraform_data" "greeting" {
  input = "\${var.style.language == "fr" ? "Bonjour" : "Hello"}, \${var.name}\${var.style.loud ? "!" : "."}"
}

output "greeting" {
  description = "The whole sentence."
  value       = terraform_data.greeting.output
}
`,
  "modules/banner/README.md": "# Banner\n\nPuts a frame around [a greeting](../../README.md).\n",
  "modules/banner/main.tofu": `variable "text" {
  description = "What goes in the frame."
  type        = string
}

output "banner" {
  value = "*** \${var.text} ***"
}
`,
  "examples/team/main.tf": `terraform {
  required_providers {
    dice = { source = "hobbyist/dice", version = "~> 0.3" }
  }
}

module "greeting" {
  source   = "../.."
  for_each = toset(["operations", "security"])
  name     = each.key
}
`,
};

const OFFICE_BASE = `variable "name" {
  description = "What the office is called."
  type        = string

  validation {
    condition     = length(var.name) <= 40
    error_message = "A name has at most 40 characters."
  }
}

variable "tags" {
  description = "Labels for everything that it creates."
  type        = map(string)
  default     = {}
}

output "name" {
  value = var.name
}
`;

/** A module's files by version. Its minor release breaks its callers. */
export const OFFICE_VERSIONS: Record<string, Record<string, string>> = {
  "2.3.0": {
    "README.md": "# Office\n\nPlans an office's floors and desks. It creates nothing outside your state.\n",
    "main.tf": OFFICE_BASE,
    "rooms.tf": `variable "desks" {
  description = "How many desks it has."
  type        = number
  default     = 20
}

resource "terraform_data" "desks" {
  input = var.desks
}
`,
  },
  "2.4.0": {
    "rooms.tf": `variable "floors" {
  description = "Each floor, by its name."
  type = map(object({
    desks   = number
    kitchen = optional(bool, false)
  }))
}

resource "terraform_data" "floor" {
  for_each = var.floors
  input    = each.value
}

output "desks" {
  description = "How many desks it has in all."
  value       = sum(values(var.floors)[*].desks)
}
`,
  },
};
