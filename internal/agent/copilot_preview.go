package agent

import (
	"strconv"
)

// CopilotPreview returns the part of Copilot's command line that settings decide, for a role that may write.
// A launch adds its session, its files and its hooks.
func CopilotPreview(request Request) ([]string, error) {
	billing, err := CopilotBilling(request.Env)
	if err != nil {
		return nil, err
	}
	words := []string{"copilot", "--model=" + request.Model}
	if billing.MaxAICredits != nil {
		words = append(words, "--max-ai-credits="+strconv.Itoa(*billing.MaxAICredits))
	}
	if !request.NarrowTools {
		words = append(words, "--allow-all-tools")
	}
	return append(words, request.CopilotArgs...), nil
}
