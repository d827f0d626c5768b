package agent

import (
	"slices"
	"strconv"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/proc"
)

// A BillingMode is how the user says that GitHub charges for Copilot.
type BillingMode string

// The values of COPILOT_BILLING_MODE.
const (
	Unconfigured          BillingMode = "unconfigured"
	LegacyPremiumRequests BillingMode = "legacy_premium_requests"
	AICredits             BillingMode = "ai_credits"
)

// Billing is the policy that one Copilot call ran under.
type Billing struct {
	Mode BillingMode `json:"mode"`
	// Unit is UNKNOWN, PREMIUM_REQUESTS or AI_CREDITS.
	Unit string `json:"unit"`
	// MaxAICredits holds for one call, and Copilot only checks it between replies. Nil is no limit.
	MaxAICredits *int `json:"max_ai_credits_soft_limit"`
	// ProviderUsageVerified is always false: Bridle never sees the provider's bill.
	ProviderUsageVerified bool `json:"provider_usage_verified"`
}

const (
	billingModeVar = "COPILOT_BILLING_MODE"
	maxCreditsVar  = "COPILOT_MAX_AI_CREDITS"
	minCredits     = 30 // Copilot refuses less.
	maxCredits     = 1_000_000
)

// CopilotBilling reads the billing policy from the environment, and refuses one that is not clear.
func CopilotBilling(env []string) (*Billing, error) {
	mode := Unconfigured
	if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, billingModeVar+"=") }) {
		mode = BillingMode(strings.ToLower(strings.TrimSpace(proc.Getenv(env, billingModeVar))))
	}
	limit := strings.TrimSpace(proc.Getenv(env, maxCreditsVar))
	billing := &Billing{Mode: mode}
	switch mode {
	case AICredits:
		credits, err := parseCredits(limit)
		if err != nil {
			return nil, err
		}
		billing.Unit, billing.MaxAICredits = "AI_CREDITS", &credits
		return billing, nil
	case LegacyPremiumRequests:
		billing.Unit = "PREMIUM_REQUESTS"
	case Unconfigured:
		billing.Unit = "UNKNOWN"
	default:
		return nil, fault.Refuse("%s is %.40q", billingModeVar, mode).
			Try("set it to %s or %s, or unset it", AICredits, LegacyPremiumRequests)
	}
	if limit != "" {
		return nil, fault.Refuse("%s is set, but billing mode %s has no credit limit", maxCreditsVar, mode).
			Try("unset it, or set %s=%s", billingModeVar, AICredits)
	}
	return billing, nil
}

func parseCredits(limit string) (int, error) {
	if limit == "" {
		return minCredits, nil
	}
	credits, err := strconv.ParseUint(limit, 10, 32)
	if err != nil || credits < minCredits || credits > maxCredits {
		return 0, fault.Refuse("%s is %.40q", maxCreditsVar, limit).
			Try("set it to a whole number from %d to %d", minCredits, maxCredits)
	}
	return int(credits), nil
}
