package evidence

import "testing"

func TestIsOnlyTest(t *testing.T) {
	for want, files := range map[bool][]string{
		true: {"x_test.go", "pkg/testdata/in.txt", "src/x.spec.ts", "src/x.test.js", "app/test_x.py", "conftest.py", "tests/x.rs", "src/tests.rs",
			"src/test/java/X.java", "LoanTest.java", "spec/x_spec.rb", "src/__tests__/x.tsx", "test.sh", "tests/helper.go"},
		false: {"x.go", "test_mode.go", "api_spec.go", "src/test_mode.ts", "test_settings.yaml", "src/test_mode.rs", "contest.py", "package.json", "pytest.ini"},
	} {
		for _, file := range files {
			if IsOnlyTest(file) != want {
				t.Errorf("IsOnlyTest(%q) is not %v", file, want)
			}
		}
	}
}

func TestSameButForTests(t *testing.T) {
	const code, tests = "pub fn one() -> u8 { 1 }\n", "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {}\n}\n"
	if !SameButForTests("src/lib.rs", []byte(code), []byte(code+tests)) {
		t.Error("a new test module counts as a change to the code")
	}
	if SameButForTests("src/lib.rs", []byte(code), []byte("pub fn one() -> u8 { 2 }\n"+tests)) {
		t.Error("a change to the code hides behind a new test module")
	}
}
