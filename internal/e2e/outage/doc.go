// Package outage shows, with two replicas under load, that what goes wrong around Usher
// fails no unrelated write, and that the status command names it with a remedy that works.
package outage
