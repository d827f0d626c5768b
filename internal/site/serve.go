package site

import (
	"context"
	"errors"

	"bridle/internal/check"
)

// Serve runs a server in the site as it stands, for as long as during takes.
// The failure is empty unless the server did not start, or crashed.
func (s *Site) Serve(ctx context.Context, server check.Serve, during func() error) (failure string, err error) {
	cell, err := s.host.Enter(s.Dir, "app")
	if err != nil {
		return "", err
	}
	failure, err = check.Serving(ctx, server, check.Place{Root: s.Dir, Env: cell.Env, Confinement: cell.Confinement, Log: cell.Output, Masker: s.host.Masker}, during)
	return failure, errors.Join(err, cell.Close())
}
