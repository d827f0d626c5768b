package agenttest

import (
	"encoding/json"
	"slices"
	"strings"
)

// An entry is a message or a part of one, in any of the four protocols. Their field names do not clash.
type entry struct {
	Role    string  `json:"role"`
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content entries `json:"content"`
	Output  entries `json:"output"`
	Parts   entries `json:"parts"`

	FunctionResponse *struct {
		Response struct{ Output, Error string } `json:"response"`
	} `json:"functionResponse"`
}

// entries is a list of parts, for which a plain string may stand.
type entries []entry

func (e *entries) UnmarshalJSON(data []byte) error {
	var plain string
	if json.Unmarshal(data, &plain) == nil {
		*e = entries{{Text: plain}}
		return nil
	}
	return json.Unmarshal(data, (*[]entry)(e))
}

func (e entries) text() string {
	var texts []string
	for _, part := range e {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (c *Conversation) read(body []byte) error {
	var request struct {
		Model                     string
		Messages, Input, Contents entries
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	c.Model = request.Model
	// afterReply is set until the user next speaks; Latest then starts afresh.
	afterReply := false
	for _, message := range slices.Concat(request.Messages, request.Input, request.Contents) {
		results, said := message.split()
		switch {
		case message.Role == "assistant" || message.Role == "model" || message.Type == "function_call":
			c.Turn, c.Step, afterReply = c.Turn+1, c.Step+1, true
		case strings.HasPrefix(said, "<session_limits_status>"): // Under a credit limit, Copilot adds one to every request.
		case message.Role == "user" && said != "":
			if afterReply {
				c.Latest = ""
			}
			c.Latest, c.Step, afterReply = strings.TrimSpace(c.Latest+"\n"+said), 0, false
			if c.Turn == 0 {
				c.Prompt = c.Latest
			}
		}
		c.Results = append(c.Results, results...)
	}
	return nil
}

// split returns a message's tool results or, if it has none, its text. Text beside a result is the CLI's own.
func (e entry) split() (results []string, said string) {
	switch {
	case e.Role == "tool":
		return []string{e.Content.text()}, ""
	case e.Type == "function_call_output":
		return []string{e.Output.text()}, ""
	}
	parts := slices.Concat(e.Content, e.Parts)
	for _, part := range parts {
		if part.Type == "tool_result" {
			results = append(results, part.Content.text())
		} else if r := part.FunctionResponse; r != nil {
			results = append(results, r.Response.Output+r.Response.Error)
		}
	}
	if results != nil {
		return results, ""
	}
	return nil, parts.text()
}
