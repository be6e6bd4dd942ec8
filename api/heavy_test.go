package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// unread is the writer of a caller that reads nothing until its channel is closed.
type unread struct {
	*httptest.ResponseRecorder
	read chan struct{}
}

func (u unread) Write(data []byte) (int, error) {
	<-u.read
	return len(data), nil
}

func TestUnreadAnswersAreBoundedTogetherAndRefuseNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, callers = maxUnsent / 8, 12
		router, text, read := demo(t), strings.Repeat("x", size), make(chan struct{})
		router.Public.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) { WriteJSON(w, 200, text) })
		held := 0
		for range callers {
			w := unread{httptest.NewRecorder(), read}
			go router.ServeHTTP(w, httptest.NewRequest("GET", "/large", nil))
			if synctest.Wait(); w.Code == 200 {
				held += size
			}
		}
		assert.Positive(t, held)
		assert.LessOrEqual(t, held, maxUnsent)

		for _, heavy := range []string{`"explain": true`, `"verdicts": true`} {
			assert.Contains(t, failureOf(t, call(router, "POST", "/v1/schedule", small(heavy)), 429).Message, "64 MiB")
		}
		ids, _ := claimIDs(t, router, "")
		assert.Empty(t, ids, "a refused request claims nothing, and a small answer is still given")
		place(t, router, small(onNode07))
		assert.Equal(t, 200, call(router, "POST", "/large", "").Code)

		close(read)
		synctest.Wait()
		assert.Zero(t, router.heavy.unsent.Load())
		assert.NotEmpty(t, place(t, router, small(`"explain": true`)).Hosts)
	})
}

func TestHeavyReadsTakeTurnsWithinTheirTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		router, finish := demo(t), make(chan struct{})
		Fleet{}.Mount(router)
		router.Public.Get("/heavy", func(_ http.ResponseWriter, r *http.Request) {
			assert.NoError(t, admitHeavy(r))
			<-finish
			panic("a turn must end even so")
		})
		for range maxHeavyReads {
			go call(router, "GET", "/heavy", "")
		}
		synctest.Wait()
		place(t, router, small(onNode07))
		failureOf(t, call(router, "GET", "/v1/fleet", ""), 503)
		failureOf(t, call(router, "POST", "/v1/schedule", small(`"explain": true`)), 503)
		close(finish)
		place(t, router, small(`"explain": true`))
	})
}
