package config

import (
	"errors"
	"net/url"
	"strings"
)

// Notify is how the user is told that a run has ended or needs them. Either may hold a token, so runs store neither.
type Notify struct{ Command, Webhook string }

func notifyOptions() []Option {
	return []Option{
		{Key: "notify.command", Env: "BRIDLE_NOTIFY_COMMAND", Usage: "a `SHELL` command to run when a run ends or needs you; $BRIDLE_MESSAGE says what happened", set: word(func(s *Settings) *string { return &s.Notify.Command })},
		{Key: "notify.webhook", Env: "BRIDLE_NOTIFY_WEBHOOK", Usage: "a `URL` to post JSON to when a run ends or needs you", set: setter{setWebhook, textShape}, shown: withoutPath},
	}
}

// expandNotify reads the short form as a webhook or a command, by its looks.
func expandNotify(n *node) {
	if n != nil && (strings.HasPrefix(n.text, "https://") || strings.HasPrefix(n.text, "http://")) {
		n.expand("webhook")
	}
	n.expand("command")
}

func setWebhook(s *Settings, value string) error {
	s.Notify.Webhook = strings.TrimSpace(value)
	if address, err := url.Parse(s.Notify.Webhook); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("use a URL that starts with https:// or http://")
	}
	return nil
}

func withoutPath(value string) string {
	if address, err := url.Parse(strings.TrimSpace(value)); err == nil && address.Host != "" {
		return address.Scheme + "://" + address.Host + "/…"
	}
	return "…"
}
