package config

import (
	"fmt"

	"bridle/internal/rounds"
	"bridle/internal/schema"
)

func minScore() setter {
	whole := count(0, func(s *Settings) *int { return &s.MinScore })
	return setter{
		store: func(s *Settings, value string) error {
			if whole.store(s, value) != nil || s.MinScore > rounds.MaxScore {
				return fmt.Errorf("use a whole number from 0 to %d", rounds.MaxScore)
			}
			return nil
		},
		shape: func() *schema.Schema {
			shape := whole.shape()
			shape.Maximum = new(float64(rounds.MaxScore))
			return shape
		},
	}
}
