package command

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/cluster/cache"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/quantity"
)

// connect fails outside a Pod that has its ServiceAccount's token.
func (s *serving) connect() (*kubeapi.Client, error) {
	return kubeapi.InPod(s.flags.serviceAccountDir, s.Name)
}

// newCache outlives ctx, since reviews go on while the server drains.
func (s *serving) newCache(ctx context.Context) (others *cache.Cache, stop func()) {
	ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	return cache.New(ctx, cache.Config{
		Limit: int64(s.flags.cacheLimit), Log: s.log, Metrics: s.metrics,
		Connect: func() (*kubeapi.Client, error) {
			api, err := s.connect()
			if err != nil {
				return nil, fmt.Errorf("that works only in a Pod from `%[1]s manifests` for this policy; elsewhere, try it with `%[1]s check --objects` or `--cluster`: %[2]w", s.Name, err)
			}
			return api, nil
		},
	}), stop
}

// byteSize is a flag that is written as a Kubernetes quantity.
type byteSize int64

func (b *byteSize) String() string {
	return resource.NewQuantity(int64(*b), resource.BinarySI).String()
}

func (b *byteSize) Set(text string) error {
	amount, ok := quantity.Parse(text)
	if !ok || amount.Float() < 1<<10 || amount.Float() > 1<<50 {
		return errors.New("write a size of at least 1Ki, such as 128Mi")
	}
	*b = byteSize(amount.Value.Value())
	return nil
}
