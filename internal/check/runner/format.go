package runner

import "io"

// A format is a test runner or a kind of report. It sets only the fields that apply to it.
type format struct {
	name string
	// hooked reads a file that the runner's hook wrote.
	hooked func(*reading) parser
	// output reads the command's output.
	output func(*reading) parser
	// file reads a result file, and returns nothing if it is of another format.
	file func(*reading, io.Reader) []*report
	// closing matches the start of the runner's last lines. What follows them is another program's.
	closing string
	// objection matches the start of a line in which the runner fails for a reason other than a test.
	objection string
}

func formats() []format {
	return []format{
		{name: "go", hooked: newGoLog, output: newGoOutput, closing: `FAIL$|(FAIL|ok  |\?   )\t|no packages to test`},
		{name: "pytest", hooked: newEvents, closing: `(=+ )?(\d+ \w+.*|no tests ran) in [\d.]+s`, objection: `FAIL Required test coverage|ERROR: Coverage failure`},
		{name: "unittest", hooked: newEvents, closing: `OK$|(OK|FAILED) \(|NO TESTS RAN`},
		{name: "node", hooked: newEvents, closing: `[#ℹ] duration_ms |✖ failing tests:|test at |✖ .*ms\)$`, objection: `[#ℹ] Error: .* coverage does not meet`},
		{name: "jest", hooked: newEvents, closing: `Ran all test suites`, objection: `Jest: .*threshold`},
		{name: "vitest", hooked: newEvents, closing: ` +Duration  `, objection: `ERROR: Coverage for `},
		{name: "playwright", hooked: newEvents, closing: `  \d+ (passed|failed|flaky|skipped|did not run)`},
		{name: "mocha", hooked: newEvents}, // its failures follow its summary, and read like anything
		{name: "bun", output: newBun, closing: `Ran \d+ tests? across `},
		{name: "cargo", hooked: newCargo, output: newCargo, closing: `test result: |error: (\d+ targets? failed|(doc)?test failed|could not compile)`},
		{name: "junit", file: readJUnit},
		{name: "tap", output: newTAP, file: readTAP},
	}
}

// A parser reads lines without their endings. Its memory is bounded, and reports is called once.
type parser interface {
	line(string)
	reports() []*report
}
