package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// settings is an object in a user's own configuration. What Bridle does not touch passes through as it is.
type settings map[string]json.RawMessage

// parseSettings reads JSON with comments. Nothing at all is an empty object.
func parseSettings(data []byte) (settings, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(data) == 0 {
		return settings{}, nil
	}
	data, err := hujson.Standardize(append(data, '\n'))
	if err != nil {
		return nil, err
	}
	var s settings
	if err := json.Unmarshal(data, &s); err != nil || s == nil {
		return nil, errors.New("it is not a JSON object")
	}
	return s, nil
}

// set replaces the value at a dotted path.
func (s settings) set(path string, value any) error {
	return s.edit(path, func(json.RawMessage) (any, error) { return value, nil })
}

// add appends to the list at a dotted path.
func (s settings) add(path string, value any) error {
	return s.edit(path, func(old json.RawMessage) (any, error) {
		var list []any
		if old != nil && json.Unmarshal(old, &list) != nil {
			return nil, fmt.Errorf("%s is not a list", path)
		}
		return append(list, value), nil
	})
}

func (s settings) edit(path string, change func(old json.RawMessage) (any, error)) error {
	key, rest, nested := strings.Cut(path, ".")
	var value any
	if nested {
		child, err := parseSettings(s[key])
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		if err := child.edit(rest, change); err != nil {
			return err
		}
		value = child
	} else {
		var err error
		if value, err = change(s[key]); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(value)
	s[key] = encoded
	return err
}
