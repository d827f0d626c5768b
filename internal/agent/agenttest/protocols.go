package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

// An answer is a reply that is ready to be put on the wire.
type answer struct {
	id, model, text string
	call            *toolCall
	credits         float64
}

func protocolAt(path string) func(io.Writer, answer) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return chatCompletions
	case strings.HasSuffix(path, "/responses"):
		return responses
	case strings.HasSuffix(path, "/messages"):
		return anthropicMessages
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return generateContent
	}
	return nil
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // The script passed something that is not JSON.
	}
	return string(data)
}

// send writes a server-sent event, named after its type if it has one.
func send(w io.Writer, event object) {
	if name, ok := event["type"]; ok {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(event))
}

func chatCompletions(w io.Writer, a answer) {
	chunk := func(delta object, finish any) object {
		return object{"id": "r" + a.id, "object": "chat.completion.chunk", "created": 1, "model": a.model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}}
	}
	delta, finish := object{"role": "assistant", "content": a.text}, "stop"
	if a.call != nil {
		delta, finish = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": "call_" + a.id, "type": "function",
			"function": object{"name": a.call.name, "arguments": encode(a.call.args)}}}}, "tool_calls"
	}
	send(w, chunk(delta, nil))
	last := chunk(object{}, finish)
	last["usage"] = object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": TokensPerReply}
	if a.credits > 0 {
		last["copilot_usage"] = object{"total_nano_aiu": int64(a.credits * 1e9), "token_details": []object{}}
	}
	send(w, last)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func responses(w io.Writer, a answer) {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": a.text}}}
	if a.call != nil {
		item = object{"type": "function_call", "call_id": "call_" + a.id, "name": a.call.name, "arguments": encode(a.call.args)}
		if namespace, name, found := strings.Cut(a.call.name, namespaceMark); found {
			item["namespace"], item["name"] = namespace, name
		}
	}
	send(w, object{"type": "response.created", "response": object{"id": "r" + a.id}})
	send(w, object{"type": "response.output_item.done", "output_index": 0, "item": item})
	send(w, object{"type": "response.completed", "response": object{"id": "r" + a.id,
		"usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": TokensPerReply}}})
}

func anthropicMessages(w io.Writer, a answer) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": a.text}, "end_turn"
	if a.call != nil {
		block = object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.call.name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(a.call.args)}, "tool_use"
	}
	send(w, object{"type": "message_start", "message": object{"id": "msg_" + a.id, "type": "message", "role": "assistant",
		"model": a.model, "content": []object{}, "usage": object{"input_tokens": inputTokens, "output_tokens": 1}}})
	send(w, object{"type": "content_block_start", "index": 0, "content_block": block})
	send(w, object{"type": "content_block_delta", "index": 0, "delta": delta})
	send(w, object{"type": "content_block_stop", "index": 0})
	send(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": outputTokens}})
	send(w, object{"type": "message_stop"})
}

func generateContent(w io.Writer, a answer) {
	part := object{"text": a.text}
	if a.call != nil {
		part = object{"functionCall": object{"name": a.call.name, "args": a.call.args}}
	}
	send(w, object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens, "totalTokenCount": TokensPerReply},
	})
}

func errorBody(agent string, r Reply) object {
	detail := object{"type": r.code, "code": r.code, "message": r.text}
	switch {
	case agent == "gemini":
		detail = object{"code": r.status, "status": strings.ToUpper(r.code), "message": r.text}
		if r.resetsIn > 0 {
			delay := fmt.Sprintf("%.0fs", r.resetsIn.Seconds())
			detail["message"] = r.text + " Please retry in " + delay + "."
			detail["details"] = []object{{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}}
		}
	case agent == "codex" && r.resetsIn > 0:
		detail = object{"type": "usage_limit_reached", "plan_type": "plus", "resets_at": time.Now().Add(r.resetsIn).Unix()}
	case agent == "claude":
		return object{"type": "error", "error": detail}
	}
	return object{"error": detail}
}
