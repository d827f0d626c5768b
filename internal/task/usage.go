package task

// A Unit is something that a provider counts. Units are never converted into each other.
type Unit string

// The units of spend. Their names are the keys of `limits` in bridle.yaml.
const (
	Prompts         Unit = "prompts"
	Tokens          Unit = "tokens" // input, cached input and output together
	CostUSD         Unit = "cost_usd"
	AICredits       Unit = "ai_credits"
	PremiumRequests Unit = "premium_requests"
)

// Units returns every unit, in the order in which they are shown.
func Units() []Unit { return []Unit{Prompts, Tokens, CostUSD, AICredits, PremiumRequests} }

// Usage is an amount for each unit that was reported. A missing unit is unknown, not zero.
type Usage map[Unit]float64

// Plus returns the sum of u and other.
func (u Usage) Plus(other Usage) Usage {
	sum := Usage{}
	for _, part := range []Usage{u, other} {
		for unit, amount := range part {
			sum[unit] += amount
		}
	}
	return sum
}
