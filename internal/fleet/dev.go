package fleet

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.temporal.io/sdk/client"

	"bridle/internal/fault"
	"bridle/internal/proc"
)

// devServer runs Temporal's development server on loopback, with its database in dir, and calls use once that answers.
// The server ends when use returns.
func devServer(ctx context.Context, dir string, port int, env []string, use func(context.Context, client.Client) error) error {
	if _, err := proc.LookPath(env, "temporal"); err != nil {
		return fault.Refuse("the temporal command is not on PATH").Try("install Temporal's CLI, which holds the development server")
	}
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fault.Refuse("%w", err).Try("choose another --port, or use the server that is there with `bridle-fleet worker`")
	}
	if err := cmp.Or(listener.Close(), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(dir, "server.log"))
	if err != nil {
		return err
	}
	defer output.Close()
	serving, serverEnded := context.WithCancelCause(ctx)
	defer serverEnded(nil)
	// The server outlasts an interrupt, so that the workers can hand their work back.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, err := proc.Run(lifetime, proc.Spec{
			Argv: []string{"temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strconv.Itoa(port), "--db-filename", filepath.Join(dir, "temporal.db")},
			Dir:  dir, Env: withoutTemporal(env), Stdout: output, Stderr: output,
		})
		serverEnded(errors.Join(err, fault.Refuse("Temporal's server has ended").Try("see %s", output.Name())))
	}()
	defer func() { stop(); <-gone }()
	connected, err := awaitServer(serving, address)
	if err == nil {
		defer connected.Close()
		err = use(serving, connected)
	}
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(context.Cause(serving), err)
}

func awaitServer(ctx context.Context, address string) (client.Client, error) {
	for start := time.Now(); ; {
		connected, err := dial(ctx, client.Options{HostPort: address})
		if err == nil || time.Since(start) > time.Minute || pause(ctx, time.Second/10) != nil {
			return connected, err
		}
	}
}
