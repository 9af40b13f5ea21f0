package command

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/usher/usher/internal/check/audit"
	"github.com/usher/usher/internal/check/known"
)

// auditFlag is --audit, for serve and manifests.
func auditFlag(flags *flag.FlagSet, interval *time.Duration, usage string) {
	flags.Func("audit", usage, func(value string) (err error) {
		if *interval, err = time.ParseDuration(value); err != nil || *interval < audit.MinInterval {
			return fmt.Errorf("write a time of at least %s, such as 30m or 24h", audit.MinInterval)
		}
		return nil
	})
}

// startAudits runs the timed audit, if there is one, until ctx ends.
func (s *serving) startAudits(ctx context.Context) error {
	if s.flags.audit == 0 {
		return nil
	}
	api, err := s.connect()
	if err != nil {
		return badInput(err)
	}
	s.audits = &audit.Timer{
		Interval: s.flags.audit, Table: s.policy.Table, Log: s.log,
		Config: audit.Config{OwnNamespace: api.Namespace, Cluster: &known.Cluster{API: api}, Lookups: s.cache},
		OnDuty: func() bool { return s.manager.Lease.Held() && s.policy.Table() != nil && s.cache.Ready() == nil },
	}
	s.audits.Register(s.metrics)
	go s.audits.Run(ctx)
	return nil
}
