// Package lifecycle tests, on a real API server, that an install starts, renews,
// repairs, drains and removes itself without a failed request.
//
// The tests spend their time waiting, and break what others would rely on, so
// each has a control plane of its own and several run at once.
package lifecycle
