package proc

import "errors"

func probe(Sandbox) error { return errors.New("bubblewrap and Landlock need Linux") }

// sandboxed is never reached, since every probe fails.
func sandboxed(plain order, _ Spec) order { return plain }
