package repo

// Init makes a repository in dir, on branch main, with its own identity, and commits all that dir holds.
func Init(dir string, env []string, name, email, message string) error {
	r := &Repo{Root: dir, env: WithoutGitContext(env)}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main", "--template="},
		{"config", "user.name", name},
		{"config", "user.email", email},
		{"config", "commit.gpgsign", "false"},
		{"config", "core.hooksPath", ".git/hooks"},
		{"config", "core.autocrlf", "false"},
		{"add", "--all", "--force"},
		{"commit", "--quiet", "--message", message},
	} {
		if _, err := r.git(args...); err != nil {
			return err
		}
	}
	return nil
}

// Create makes an empty repository in dir, with the user's own settings.
func Create(dir string, env []string) error {
	_, err := (&Repo{Root: dir, env: WithoutGitContext(env)}).git("init", "--quiet")
	return err
}
