package manifest

import (
	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/engine/dispatch"
)

// InForceAnnotation is on the policy's ConfigMap, and holds an [InForce] as JSON. So the right to get
// that one object is enough to judge as the install does.
const InForceAnnotation = "usher.internal/in-force"

// InForce is what an install judges by.
type InForce struct {
	// Revision is empty if the server cannot write it, and serves whatever the ConfigMap has.
	Revision string `json:"revision,omitzero"`
	// Handlers are as [HandlerNames] gives them.
	Handlers []string   `json:"handlers,omitempty"`
	Excluded Namespaces `json:"excluded,omitempty"`
}

func (f InForce) String() string {
	text, _ := json.Marshal(f) // only names
	return string(text)
}

// HandlerNames lists the Go handlers among the webhooks' routes, as GROUP/NAME.
func HandlerNames(webhooks []*dispatch.Webhook) (names []string) {
	for _, webhook := range webhooks {
		for _, route := range webhook.Routes {
			if route.GoHandler {
				names = append(names, webhook.Name+"/"+route.Name)
			}
		}
	}
	return names
}
