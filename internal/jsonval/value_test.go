package jsonval

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLayoutKeepsOrderAndNumbers(t *testing.T) {
	v, err := Parse([]byte(` {"z":0.0, "a":["caf\u00e9 <b>", {}, []], "q":"a\\u\", {x}"} `))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := Line(v), `{"z": 0.0, "a": ["café <b>", {}, []], "q": "a\\u\", {x}"}`; got != want {
		t.Errorf("Line = %s, want %s", got, want)
	}
	want := "{\n  \"z\": 1,\n  \"a\": [\n    \"café <b>\",\n    {},\n    []\n  ],\n  \"q\": \"a\\\\u\\\", {x}\"\n}\n"
	if diff := cmp.Diff(want, string(Document(v.Object().With("z", 1)))); diff != "" {
		t.Error(diff)
	}
}

func TestTruthy(t *testing.T) {
	for _, v := range []Value{"", "null", "false", "0", "-0.0", `""`, "[]", "{ }"} {
		if v.Truthy() {
			t.Errorf("%s is truthy", v)
		}
	}
	for _, v := range []Value{"true", "0.1", `"false"`, "[0]", `{"a":null}`} {
		if !v.Truthy() {
			t.Errorf("%s is not truthy", v)
		}
	}
}

// rebuilt takes a value apart and puts it together again.
func rebuilt(v Value) Value {
	items, members := append([]Value{}, v.Items()...), v.Object()
	for i := range items {
		items[i] = rebuilt(items[i])
	}
	for i := range members {
		members[i].Value = rebuilt(members[i].Value)
	}
	switch v.Kind() {
	case List:
		return Of(items)
	case Map:
		return Of(members)
	}
	return v
}

func FuzzLayoutKeepsMeaning(f *testing.F) {
	f.Add(`{"a":[1,{"b":"\\"}],"\u0022":"\ud83d\ude00"}`)
	f.Fuzz(func(t *testing.T, text string) {
		var want, got any
		if json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		v, _ := Parse([]byte(text))
		for _, laidOut := range []string{Line(v), string(Document(v)), string(rebuilt(v)), string(v.MapText(strings.Clone))} {
			if err := json.Unmarshal([]byte(laidOut), &got); err != nil || !cmp.Equal(want, got) {
				t.Fatalf("%q became %q (%v)", text, laidOut, err)
			}
		}
	})
}
