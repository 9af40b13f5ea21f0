package cache

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// exhaust uses up a pacer's turns for the length of a test.
func exhaust(s *stub, which func(*liveReads) *pacer) {
	l := &(*s.serving.Load())[0].live
	l.mutex.Lock()
	defer l.mutex.Unlock()
	which(l).next = time.Now().Add(time.Hour)
}

func TestAMissIsConfirmed(t *testing.T) {
	s := newStub(t, 0)
	s.prepare(t, configMaps("data.x"))
	assert.Equal(t, "null", s.get(t, "a", "new"))
	s.store("configmaps/a/new", `"data":{"x":"1","y":"2"}`)
	assert.JSONEq(t, `{"metadata":{"namespace":"a","name":"new"},"data":{"x":"1"}}`, s.get(t, "a", "new"))
	assert.Equal(t, 2, s.callsWith("/new"))
}

func TestWhatCannotBeANameIsNeverSent(t *testing.T) {
	s := newStub(t, 0)
	s.prepare(t, configMaps())
	calls := s.callsWith("/")
	for _, name := range []string{"", "..", "../secrets/tls", "a/status", "%2e%2e", strings.Repeat("a", 2000)} {
		assert.Equal(t, "null", s.get(t, "a", name))
	}
	assert.Equal(t, "null", s.get(t, "", "in-no-namespace"))
	assert.Equal(t, calls, s.callsWith("/"))
	assert.Equal(t, "null", s.get(t, "a", "b?watch=1#c d"))
	assert.Equal(t, 1, s.callsWith("/api/v1/namespaces/a/configmaps/b%3Fwatch=1%23c%20d"))
}

func TestReviewsShareOnlyAReadThatIsNotSentYet(t *testing.T) {
	s := newStub(t, 0)
	s.prepare(t, configMaps())
	sent, resume := make(chan bool), make(chan bool)
	s.intercept(func(http.ResponseWriter, *http.Request) bool {
		s.intercept(nil)
		sent <- true
		<-resume
		return false
	})
	var early sync.WaitGroup
	early.Go(func() { assert.Equal(t, "null", s.get(t, "a", "new")) })
	<-sent
	s.store("configmaps/a/new", `"data":{}`)
	store := (*s.serving.Load())[0]
	first, _ := store.join(objectName{"a", "new"}, true)
	second, _ := store.join(objectName{"a", "new"}, true)
	assert.Same(t, first, second)
	close(resume)
	early.Wait()
	<-first.done
	assert.NotNil(t, first.found)
	assert.Equal(t, 2, s.callsWith("/new"))
}

func TestAnUnconfirmedMissIsAnErrorUnlessOnlyTheRightIsLacking(t *testing.T) {
	for code, want := range map[int][2]string{
		http.StatusForbidden:          {"null", "null"}, // as when the next policy's rights have been applied
		http.StatusTooManyRequests:    {"null", "the API server did not say whether the ConfigMap exists; try again"},
		http.StatusServiceUnavailable: {"null", "the API server did not say whether the ConfigMap exists; try again"},
	} {
		s := newStub(t, 0)
		s.prepare(t, configMaps())
		assert.Equal(t, "null", s.get(t, "a", "known"))
		s.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(code)
			return true
		})
		assert.Equal(t, want, [2]string{s.get(t, "a", "known"), s.get(t, "a", "unknown")}, code)
	}
}

func TestANameThatIsAlwaysMissingIsNeverThrottled(t *testing.T) {
	s := newStub(t, 0)
	s.prepare(t, configMaps())
	assert.Equal(t, "null", s.get(t, "a", "optional"))
	exhaust(s, func(l *liveReads) *pacer { return &l.repeat })
	assert.Equal(t, "null", s.get(t, "a", "optional"))
	assert.Equal(t, "null", s.get(t, "b", "optional"), "other names still have their turns")
	assert.Equal(t, 2, s.callsWith("/optional"))

	exhaust(s, func(l *liveReads) *pacer { return &l.first })
	assert.Equal(t, "null", s.get(t, "a", "optional"))
	assert.Equal(t, "too many missing ConfigMap objects are being asked for; try again", s.get(t, "c", "optional"))
	assert.Contains(t, s.scrape(), `usher_cache_errors_total{objects="v1/ConfigMap",reason="throttled"} 1`)
}

func TestAPacerKeepsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		turns := func(most time.Duration) (count int, last time.Duration) {
			for wait, ok := p.take(10, most); ok; wait, ok = p.take(10, most) {
				count, last = count+1, wait
			}
			return count, last
		}
		assert.Equal(t, "11 0s", fmt.Sprint(turns(0)))
		assert.Equal(t, "10 1s", fmt.Sprint(turns(time.Second)))
		time.Sleep(time.Hour)
		assert.Equal(t, "11 0s", fmt.Sprint(turns(0)))
	})
}
