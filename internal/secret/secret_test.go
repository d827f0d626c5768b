package secret

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Tokens are put together at run time, so that no scanner finds one in this file.
func drawn(alphabet string, n int) string {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(out)
}

const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"

func body(n int) string { return drawn(capitals+"abcdefghijklmnopqrstuvwxyz0189", n) }

func pemBlock(label string, content []byte, fields map[string]string) string {
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content, Headers: fields})))
}

func longKey() string { return pemBlock("RSA PRIVATE KEY", []byte(body(1190)), nil) }

func TestWithhold(t *testing.T) {
	withheld := `GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITLAB_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN
		CI_JOB_TOKEN SSH_AUTH_SOCK SSH_AGENT_PID GIT_ASKPASS SSH_ASKPASS VSCODE_GIT_ASKPASS_MAIN`
	passed := "PATH GITHUB_REPOSITORY GITHUB_PATH GH_HOST ANTHROPIC_API_KEY NPM_TOKEN HIGH_TOKEN COPILOT_GITHUB_TOKEN"
	entries := func(names string) []string { return strings.Fields(strings.Join(strings.Fields(names), "=x ") + "=x") }
	env := entries(withheld + " " + passed)
	if diff := cmp.Diff(entries(passed), Withhold(env, []string{"COPILOT_GITHUB_TOKEN"})); diff != "" {
		t.Error(diff)
	}
	if env[0] != "GH_TOKEN=x" {
		t.Error("the caller's environment was changed")
	}
}

func TestTokensAreFoundAndMasked(t *testing.T) {
	for token, kind := range map[string]string{
		"ghp_" + body(36):                             "GitHub token",
		"github_pat_" + body(22) + "_" + body(59):     "GitHub token",
		"glpat-" + body(20):                           "GitLab token",
		"AKIA" + drawn(capitals, 16):                  "AWS access key",
		"xoxb-" + "2948571630-5820394817-" + body(24): "Slack token",
		"sk-ant-" + "api03-" + body(95):               "Anthropic key",
		"sk-proj-" + body(120):                        "OpenAI key",
		"sk-" + body(48):                              "OpenAI key",
		"AIza" + body(35):                             "Google API key",
		"npm_" + body(36):                             "npm token",
		"sk_live_" + body(24):                         "Stripe key",
	} {
		for _, before := range []string{"", `key = "`, `"a\n`, "\x1b[1;31m", "?t%3D", "https://x:"} {
			text := "first\r\n" + before + token + `"`
			if diff := cmp.Diff([]Finding{{kind, token, 2}}, Find([]byte(text))); diff != "" {
				t.Errorf("after %q: %s", before, diff)
			}
			if got := NewMasker(nil).Mask(text); got != "first\r\n"+before+Masked+`"` {
				t.Errorf("masked as %q", got)
			}
		}
	}
}

func TestPrivateKeysAreFoundHoweverTheyAreWrapped(t *testing.T) {
	short, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(body(32))))
	if err != nil {
		t.Fatal(err)
	}
	fields := map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC," + drawn("0123456789ABCDEF", 32)}
	for _, key := range []string{longKey(), pemBlock("PRIVATE KEY", short, nil), pemBlock("EC PRIVATE KEY", []byte(body(121)), fields)} {
		for _, lineBreak := range []string{"\n", "\r\n", `\n`, "\n+    ", "\\n\" +\n\t\t\""} {
			wrapped := strings.ReplaceAll(key, "\n", lineBreak)
			if diff := cmp.Diff([]Finding{{"private key", wrapped, 2}}, Find([]byte("a\nb: "+wrapped+"\nc"))); diff != "" {
				t.Error(diff)
			}
		}
	}
	firstLines := strings.Join(strings.Split(longKey(), "\n")[:5], "\n")
	if got := NewMasker(nil).Mask(firstLines + "\n$ ls"); got != Masked+"\n$ ls" {
		t.Errorf("a key with no end was masked as %q", got)
	}
}

func TestPlaceholdersAreNotSecrets(t *testing.T) {
	header, footer := keyBegin+"RSA PRIVATE KEY-----", keyEnd+"RSA PRIVATE KEY-----"
	for _, text := range []string{
		"AKIA" + "IOSFODNN7EXAMPLE",
		"ghp_" + strings.Repeat("x", 36),
		"ghp_" + strings.Repeat("Ab1", 12),
		"ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz",
		"ghp_" + body(20),
		"xoxb-" + "your-bot-token-goes-right-here-please",
		"sk-ant-" + "api03-" + strings.Repeat("X", 90),
		"sk-proj-" + "put-the-key-from-the-dashboard-in-this-place",
		"task-" + body(48),
		body(30) + "AIza" + body(35),
		"npm_config_registry ASIAPACIFIC",
		header + "\n...\n" + footer,
		header + "\n" + body(64) + "\n...\n" + footer,
		header + "\n" + strings.Repeat(strings.Repeat("x", 64)+"\n", 4) + footer,
		`if strings.HasPrefix(s, "` + header + `") { return parsePrivateKeyInTheTraditionalFormatOrReturnAnErrorAboutItsContent(s) }`,
		pemBlock("CERTIFICATE", []byte(body(600)), nil),
		pemBlock("PUBLIC KEY", []byte(body(300)), nil),
		keyBegin,
	} {
		if found := Find([]byte(text)); len(found) > 0 {
			t.Errorf("%q is taken for a %s", text, found[0].Kind)
		}
	}
}

func TestValuesOfSecretVariablesAreMasked(t *testing.T) {
	for _, c := range []struct{ entry, text, want string }{
		{"MY_API_KEY=open-sesame-42", "a open-sesame-42 b open-sesame-42", "a [masked] b [masked]"},
		{"MYSQL_PWD=open_sesame", "open_sesame", Masked},
		{"MY_API_KEY=open_sesame", "open_sesame", Masked},
		{"STRIPE_KEY=open_sesame_42", "open_sesame_42", Masked},
		{"STRIPE_KEY=qHZrTkWWpbXnLcVd", "qHZrTkWWpbXnLcVd", Masked},
		{"PGPASSWORD=two words\n", "two words", Masked},
		{`DB_PASS=say "friend"`, `{"out":"say \"friend\""}`, `{"out":"[masked]"}`},
		{"AWS_SECRET_ACCESS_KEY=/" + body(39), "/" + body(39), Masked},
		{"DATABASE_URL=postgres://app:s3cret%21pw@db/app", "postgres://app:s3cret%21pw@db/app", "postgres://app:[masked]@db/app"},
		{"SIGNING_SECRET={\n" + body(20) + "\n}", "{ " + body(20) + " }", "{ [masked] }"},
	} {
		if got := NewMasker([]string{c.entry}).Mask(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.entry, got, c.want)
		}
	}
	for entry := range strings.FieldsSeq(`TOKEN=abc USE_AUTH=true DB_PASSWORD=postgres SSH_KEY=/home/me/.ssh/id TLS_KEY=./certs/dev.key
		TOKEN_URL=https://example.com/token GIT_AUTHOR_NAME=Somebody MAX_TOKENS=10000000 GIT_CONFIG_KEY_0=core.hooksPath
		SORT_KEY=created_at PARTITION_KEY=customerId DB_AUTH=kerberos OLDPWD=somewhere START_PWD=/home/me/project
		PWD=somewhere DATABASE_URL=postgres://postgres:postgres@db/app KEYBOARD=international BROKEN`) {
		if got := NewMasker([]string{entry}).Mask(entry); got != entry {
			t.Errorf("%s became %s", entry, got)
		}
	}
}

func TestOverlappingSecretsLeaveNothingShowing(t *testing.T) {
	m := NewMasker([]string{"A_TOKEN=first-shared", "B_TOKEN=shared-second"})
	if got := m.Mask("<first-shared-second>"); got != "<"+Masked+">" {
		t.Errorf("got %q", got)
	}
}

func TestNilMaskerMasksNothing(t *testing.T) {
	var (
		m   *Masker
		out bytes.Buffer
	)
	token := "ghp_" + body(36)
	w := m.Writer(&out)
	_, err := io.WriteString(w, token)
	if err := errors.Join(err, w.Close()); err != nil || out.String() != token || m.Mask(token) != token {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestStreamIsMaskedHoweverItIsSplit(t *testing.T) {
	m := NewMasker([]string{"A_TOKEN=open-sesame-42"})
	secrets := []string{"open-sesame-42", "ghp_" + body(36), longKey(), strings.ReplaceAll(longKey(), "\n", `\n`)}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text, want strings.Builder
		for range 40 {
			filler := strings.Repeat("word ", random.IntN(1<<random.IntN(14)))
			if seed%2 == 0 && random.IntN(2) == 0 {
				filler += "\n"
			}
			text.WriteString(" " + filler + secrets[random.IntN(len(secrets))])
			want.WriteString(" " + filler + Masked)
		}
		var out bytes.Buffer
		w := m.Writer(&out)
		for chunk := range slices.Chunk([]byte(text.String()), 1+random.IntN(1<<random.IntN(18))) {
			if n, err := w.Write(chunk); n != len(chunk) || err != nil {
				t.Fatal(n, err)
			}
		}
		if err := w.Close(); err != nil || out.String() != want.String() {
			t.Fatalf("seed %d: got %d bytes, want %d; %v", seed, out.Len(), want.Len(), err)
		}
	}
}

func TestStreamHoldsLittleBack(t *testing.T) {
	var out bytes.Buffer
	w := NewMasker(nil).Writer(&out)
	if _, err := io.WriteString(w, "one\ntw"); err != nil || out.String() != "one\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	const size = 2 << 20
	if _, err := io.WriteString(w, keyBegin+"PRIVATE KEY-----\n"+strings.Repeat(".", size)); err != nil || size-out.Len() > 4*longestKey {
		t.Errorf("only %d bytes of an endless line came through, %v", out.Len(), err)
	}
}

func FuzzFind(f *testing.F) {
	f.Add(longKey())
	f.Add("x\nghp_" + body(36))
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range Find([]byte(text)) {
			fromLine := strings.SplitN(text, "\n", found.Line)[found.Line-1]
			if i := strings.Index(fromLine, found.Value); i < 0 || strings.Contains(fromLine[:i], "\n") {
				t.Errorf("%q is not on line %d", found.Value, found.Line)
			}
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	var env []string
	for i := range 10 {
		env = append(env, "TOKEN_"+strconv.Itoa(i)+"="+body(30+i))
	}
	chunk := bytes.Repeat([]byte("--- PASS: TestSomething/a_task-shaped_case (0.01s) github.com/example/package\n"), 400)
	w := NewMasker(env).Writer(io.Discard)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		if _, err := w.Write(chunk); err != nil {
			b.Fatal(err)
		}
	}
}
