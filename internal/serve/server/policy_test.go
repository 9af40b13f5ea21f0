package server

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

func TestOnlySettledAndSoundChangesAreLoaded(t *testing.T) { synctest.Test(t, testReloads) }

func testReloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	var compiled []string
	compile := func(files []policy.File) (*dispatch.Table, error) {
		text := string(files[0].Data)
		if compiled = append(compiled, text); text == "broken" {
			return nil, errors.New("broken")
		}
		return dispatch.NewTable(dispatch.NewWebhook(text))
	}
	var released []string
	refusals := 2
	prepare := func(table *dispatch.Table) (func(), error) {
		name := table.Webhooks()[0].Name
		if name == "forbidden" && refusals > 0 {
			refusals--
			return nil, errors.New("no right")
		}
		return func() { released = append(released, name) }, nil
	}
	require.NoError(t, os.WriteFile(path, []byte("first"), 0o600))
	p := NewPolicy(path, Loader{func() ([]policy.File, error) { return policy.Read(path) }, compile, nil, prepare, prepare})
	require.NoError(t, p.Load(nil))

	for i, step := range []struct {
		file, inForce string
		fails         bool
	}{
		{"first", "first", false}, {"first", "first", false},
		{"sec", "first", false}, {"second", "first", false}, {"second", "second", false},
		{"broken", "second", false}, {"broken", "second", true}, {"broken", "second", true},
		{"", "second", true}, {"", "second", true},
		{"third", "second", true}, {"third", "third", false},
		{"forbidden", "third", false}, {"forbidden", "third", true}, {"forbidden", "third", true}, {"forbidden", "forbidden", false},
	} {
		require.NoError(t, os.RemoveAll(path))
		if step.file != "" {
			require.NoError(t, os.WriteFile(path, []byte(step.file), 0o600))
		}
		before := p.Table()
		time.Sleep(retryInterval)
		changed, err := p.Reload(nil)
		assert.Equal(t, step.fails, p.Refused() != nil, "step %d", i)
		assert.Equal(t, step.fails, err != nil, "step %d", i)
		assert.Equal(t, before != p.Table(), changed, "step %d", i)
		assert.Equal(t, step.inForce, p.Table().Webhooks()[0].Name, "step %d", i)
	}
	assert.Equal(t, []string{"first", "second", "broken", "third", "forbidden"}, compiled)
	assert.Equal(t, []string{"first", "second", "third"}, released)
}

func TestARefusalEndsWithItsCauseAndNotWithTheWaitThatFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		noRight, tooLarge := errors.New("no right"), errors.New("too large")
		lacking := noRight
		var p *Policy
		var refusedMeanwhile []bool
		p = NewPolicy("", Loader{
			Compile: func([]policy.File) (*dispatch.Table, error) { return dispatch.NewTable() },
			Admit:   func(*dispatch.Table) error { return lacking },
			Prepare: func(*dispatch.Table) (func(), error) {
				refusedMeanwhile = append(refusedMeanwhile, p.Refused() != nil)
				return nil, tooLarge
			},
		})
		for _, want := range []error{noRight, tooLarge, tooLarge} {
			assert.Equal(t, want, p.Note("next", p.Hold("next", nil, nil, true)))
			lacking = nil
			time.Sleep(retryInterval)
		}
		assert.Equal(t, []bool{false, true}, refusedMeanwhile, "what only preparing finds stands until that succeeds")
	})
}
