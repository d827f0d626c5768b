package proc

func probe(sandbox Sandbox) error {
	if sandbox == Landlock {
		return probeLandlock()
	}
	_, err := findBubblewrap()
	return err
}

// sandboxed changes an order so that it runs in the spec's sandbox, which must have passed its probe.
func sandboxed(o order, spec Spec) order {
	const sharedMemory = "/dev/shm"
	if spec.Sandbox == Landlock {
		o.Writable = toBytes(landlockGrants(spec.zones(sharedMemory,
			"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts")))
		return o
	}
	bwrap, _ := findBubblewrap()
	argv := append(bubblewrapArgs(bwrap, "3", spec.zones(sharedMemory)), "--chdir", spec.Dir, "--", string(o.Path))
	o.Path, o.Argv = []byte(bwrap), toBytes(append(argv, spec.Argv[1:]...))
	return o
}
