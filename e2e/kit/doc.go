// Package kit tests the kit and planning with the real agent CLIs and a scripted model, and with skills-ref.
package kit
