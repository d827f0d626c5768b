package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"bridle/internal/fault"
)

// SocketVar names the variable that holds the socket's path, in every agent that Bridle launches.
const SocketVar = "BRIDLE_SOCKET"

// A Method names one kind of request, and ties the type of its question to that of its answer.
type Method[Question, Answer any] string

// Stop asks whether the agent may end its turn.
const Stop Method[Stopping, Objection] = "stop"

// TryOut asks what [Stop] does, before the agent wants to stop. The two share one cap.
const TryOut Method[Stopping, Objection] = "try-out"

// Stopping is an agent that wants to end its turn.
type Stopping struct {
	// Message is its final message, where its CLI shows that to hooks.
	Message string `json:"message,omitempty"`
}

// An Objection sends an agent back to work. The zero value is none.
type Objection struct {
	Reason string `json:"reason,omitempty"`
}

// Handlers holds what a socket answers, by method.
type Handlers map[string]func(context.Context, json.RawMessage) (any, error)

// Handle has f answer the method. Its context ends when the asker hangs up or the server closes.
// Its error reaches the asker with the same words and the same kind of fault.
func (m Method[Question, Answer]) Handle(handlers Handlers, f func(context.Context, Question) (Answer, error)) {
	handlers[string(m)] = func(ctx context.Context, body json.RawMessage) (any, error) {
		var question Question
		if err := json.Unmarshal(body, &question); err != nil {
			return nil, fault.Input("read the request %q: %w", m, err)
		}
		return f(ctx, question)
	}
}

// Ask sends a question to the socket at path, and waits for the answer for as long as ctx lasts.
func (m Method[Question, Answer]) Ask(ctx context.Context, path string, question Question) (answer Answer, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	got, err := exchange(ctx, path, request{Kind: string(m), Body: body})
	switch {
	case err != nil:
		return answer, err
	case got.Error != "":
		return answer, &fault.Error{Kind: got.Fault, Cause: errors.New(got.Error)}
	}
	if err := json.Unmarshal(got.Body, &answer); err != nil {
		return answer, fmt.Errorf("read the reply from %s: %w", path, err)
	}
	return answer, nil
}

type request struct {
	Kind string          `json:"kind"`
	Body json.RawMessage `json:"body"`
}

type reply struct {
	Body  json.RawMessage `json:"body,omitempty"`
	Error string          `json:"error,omitempty"`
	Fault fault.Kind      `json:"fault,omitempty"`
}

func (h Handlers) answer(ctx context.Context, asked request) reply {
	handle := h[asked.Kind]
	if handle == nil {
		return reply{Error: fmt.Sprintf("the run that launched this agent takes no %.40q request from it", asked.Kind), Fault: fault.Refused}
	}
	answer, err := handle(ctx, asked.Body)
	var body []byte
	if err == nil {
		body, err = json.Marshal(answer)
	}
	if err != nil {
		return reply{Error: err.Error(), Fault: fault.KindOf(err)}
	}
	return reply{Body: body}
}
