package engine

import (
	"bridle/internal/agent"
	"bridle/internal/ledger"
)

// shareActivity lets other processes see a call's latest action, until the function that it returns is called.
func (s *Session) shareActivity(request *agent.Request, call *ledger.Call) func() {
	if call.Agent == agent.CommandName {
		return func() {} // it reports no actions, so its log is read instead
	}
	latest, report := ledger.NewLatestAction(call.Log, s.Host.Masker.Mask), request.OnEvent
	request.OnEvent = func(event agent.Event) {
		latest.Set(event.Text)
		report(event)
	}
	return latest.Close
}
