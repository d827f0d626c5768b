package policy

import (
	"slices"
	"strings"
)

// parsePackageTool returns a package tool's name and its arguments, of which the first operand is the subcommand.
func parsePackageTool(c call) (string, options) {
	name := unversioned(c.name())
	if name == "python" && len(c.args) > 2 && c.args[1] == "-m" {
		return parsePackageTool(c.running(c.args[2:]))
	}
	valued := `-C -F -Z --access --cache --cache-dir --color --config --cwd --dir --directory --exclude --filter --from --include
		--location --loglevel --manifest-path --otp --prefix --project --python --registry --tag --userconfig --workspace`
	if name == "npm" { // To pnpm it is a switch.
		valued += " -w"
	}
	o := c.parse(valued)
	for {
		switch first := o.operand(0); {
		case name == "yarn" && oneOf(first, "workspace workspaces"):
			o.operands = o.after(2)
		case name == "yarn" && first == "npm", name == "pnpm" && first == "recursive", name == "dotnet" && first == "nuget",
			name == "cargo" && strings.HasPrefix(first, "+"):
			o.operands = o.after(1)
		default:
			return name, o
		}
	}
}

func installsGlobally(c call) bool {
	switch name, o := parsePackageTool(c); name {
	case "npm", "pnpm", "yarn", "bun":
		return o.operand(0) == "global" ||
			oneOf(o.operand(0), "install i add update uninstall remove rm") && (o.has("-g --global") || o.value("--location") == "global")
	case "pip", "uv":
		return anyOf(o.operands, "install") && (o.has("--user --system --break-system-packages") || o.operand(0) == "tool")
	case "cargo":
		return o.operand(0) == "install" && !o.has("--root --list")
	}
	return false
}

func publishes(c call) bool {
	name, o := parsePackageTool(c)
	switch {
	case o.has("--dry-run --help"):
		return false
	case oneOf(name, "npm pnpm yarn bun deno jsr lerna changeset vsce cargo uv poetry pdm hatch flit maturin"):
		return oneOf(o.operand(0), "publish unpublish")
	case oneOf(name, "twine gem dotnet"):
		return oneOf(o.operand(0), "upload push")
	case oneOf(name, "mvn mvnw gradle gradlew"): // These take several goals.
		return slices.ContainsFunc(o.operands, func(goal string) bool { return oneOf(goal, "deploy publish") })
	}
	return false
}
