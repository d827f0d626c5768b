package task

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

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

// Unmetered counts the calls whose spend is not known, since Bridle has not seen them end. It has no limit.
const Unmetered Unit = "unmetered_calls"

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

// Format returns an amount with its unit.
func (u Unit) Format(amount float64) string {
	number := strconv.FormatFloat(math.Round(amount*1e4)/1e4, 'f', -1, 64)
	switch {
	case u == CostUSD && amount >= 0.1:
		return fmt.Sprintf("$%.2f", amount)
	case u == CostUSD:
		return "$" + number
	case amount == 1:
		return "1 " + strings.TrimSuffix(u.noun(), "s")
	}
	return number + " " + u.noun()
}

func (u Unit) noun() string { return strings.NewReplacer("ai_", "AI ", "_", " ").Replace(string(u)) }

// String lists the known amounts.
func (u Usage) String() string {
	var parts []string
	for _, unit := range Units() {
		if amount, known := u[unit]; known {
			parts = append(parts, unit.Format(amount))
		}
	}
	if calls := u[Unmetered]; calls > 0 {
		parts = append(parts, "and whatever "+Unmetered.Format(calls)+" cost")
	}
	return strings.Join(parts, ", ")
}
