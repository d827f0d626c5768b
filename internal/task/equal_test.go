package task

import (
	"reflect"
	"testing"
	"time"
)

func TestEqualSeesEveryField(t *testing.T) {
	samples := []any{"a", Done, Origin{Key: "a"}, 1, []string{"a"}, new(0), Phase{Story: true}, true, time.Unix(1, 0)}
	for field := range reflect.TypeFor[Task]().Fields() {
		var changed Task
		for _, sample := range samples {
			if reflect.TypeOf(sample) == field.Type {
				reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(sample))
			}
		}
		if same := changed; changed.Equal(&Task{}) || !changed.Equal(&same) {
			t.Errorf("Equal passes over %s, or this test has no sample of its type", field.Name)
		}
	}
	if first := (Task{Priority: new(1)}); !first.Equal(&Task{Priority: new(1)}) || first.Equal(&Task{Priority: new(2)}) {
		t.Error("priorities are not compared by value")
	}
}
