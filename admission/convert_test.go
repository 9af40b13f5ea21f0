package admission_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/patch"
)

const boxKind = "example.com/Box(boxes)"

type inches struct {
	Spec struct {
		Inches int `json:"inches"`
	} `json:"spec"`
}

type feet struct {
	Spec struct {
		Feet int `json:"feet"`
	} `json:"spec"`
}

type yards struct {
	Spec struct {
		Yards int `json:"yards"`
	} `json:"spec"`
}

// boxes has inches as v1, which is the hub.
func boxes() *admission.Mux {
	mux := admission.NewMux()
	admission.Convert(mux, boxKind, "v1", "v2",
		func(from *inches, to *feet) error { to.Spec.Feet = from.Spec.Inches / 12; return nil },
		func(from *feet, to *inches) error { to.Spec.Inches = from.Spec.Feet * 12; return nil })
	admission.Convert(mux, "example.com/Box", "v1", "v3",
		func(from *inches, to *yards) error {
			if from.Spec.Inches == 13 {
				panic("unlucky 13")
			}
			if to.Spec.Yards = from.Spec.Inches / 36; from.Spec.Inches%36 != 0 {
				return fmt.Errorf("%d inches are no whole yards", from.Spec.Inches)
			}
			return nil
		},
		func(from *yards, to *inches) error { to.Spec.Inches = from.Spec.Yards * 36; return nil })
	return mux
}

func box(version, spec string) string {
	return `{"apiVersion":"example.com/` + version + `","kind":"Box","metadata":{"name":"b","namespace":"shop"},"spec":` + spec + `}`
}

func conversionReview(to string, objects ...string) string {
	return `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"objects":[` +
		strings.Join(objects, ",") + `],"uid":"7","desiredAPIVersion":"` + to + `"}}`
}

// converted returns the objects as a JSON array, or else the failure's message.
func converted(t *testing.T, mux *admission.Mux, version string, objects ...string) string {
	t.Helper()
	recorder := send(mux, "/convert", conversionReview("example.com/"+version, objects...))
	require.Equal(t, http.StatusOK, recorder.Code, recorder.Body.String())
	var reply struct {
		metav1.TypeMeta
		Response struct {
			UID              string
			ConvertedObjects json.RawMessage
			Result           metav1.Status
		}
	}
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &reply))
	require.Equal(t, "apiextensions.k8s.io/v1 ConversionReview 7", reply.APIVersion+" "+reply.Kind+" "+reply.Response.UID)
	if reply.Response.Result.Status != metav1.StatusSuccess {
		return reply.Response.Result.Message
	}
	return string(reply.Response.ConvertedObjects)
}

// oneWay converts from v1 to v2.
func oneWay[From, To any](convert func(*From, *To)) *admission.Mux {
	mux := admission.NewMux()
	admission.Convert(mux, boxKind, "v1", "v2", func(from *From, to *To) error { convert(from, to); return nil },
		func(*To, *From) error { return errors.ErrUnsupported })
	return mux
}

func TestAListOfAnyVersionsIsConvertedThroughTheHub(t *testing.T) {
	const kept = `"colour":"red","serial":12345678901234567890,"tags":[]`
	assert.Equal(t, "["+box("v3", `{`+kept+`,"yards":2}`)+","+box("v3", `{"yards":1}`)+","+box("v3", `{"yards":5}`)+"]",
		converted(t, boxes(), "v3", box("v2", `{"feet":6,`+kept+`}`), box("v1", `{"inches":36}`), box("v3", `{"yards":5}`)))
	assert.Equal(t, "[]", converted(t, boxes(), "v2"))
}

func TestAConversionChangesOnlyLabelsAndAnnotationsOfTheMetadata(t *testing.T) {
	type whole struct {
		metav1.TypeMeta
		metav1.ObjectMeta `json:"metadata"`
	}
	object := func(version, texts string) string {
		return `{"apiVersion":"example.com/` + version + `","kind":"Box","metadata":{"name":"b","uid":"1","finalizers":["a"],"future":1` + texts + `}}`
	}
	const texts = `,"labels":{"old":"1","kept":"1"}`
	for name, c := range map[string]struct {
		mux  *admission.Mux
		want string
	}{
		"a function that forgets it": {oneWay(func(_, _ *whole) {}), texts},
		"a type that lacks it":       {oneWay(func(*whole, *struct{}) {}), texts},
		"a function that empties it": {oneWay(func(_, to *whole) { *to = whole{} }), ""},
		"a function that edits it": {oneWay(func(from, to *whole) {
			*to = *from
			to.Name, to.UID, to.Kind, to.Finalizers, to.Annotations = "other", "2", "Crate", nil, map[string]string{"new": "1"}
			delete(to.Labels, "old")
		}), `,"labels":{"kept":"1"},"annotations":{"new":"1"}`},
	} {
		assert.JSONEq(t, "["+object("v2", c.want)+"]", converted(t, c.mux, "v2", object("v1", texts)), name)
	}
}

func TestAZeroIsKeptOnlyWhereItMeansTheSame(t *testing.T) {
	type port struct {
		Name   string `json:"name"`
		Public bool   `json:"public,omitempty"`
	}
	type v1 struct {
		Spec struct {
			Paused bool   `json:"paused,omitempty"`
			Size   string `json:"size,omitempty"`
			Ports  []port `json:"ports,omitempty"`
		} `json:"spec,omitzero"`
	}
	type v2 struct {
		Spec struct {
			Paused bool             `json:"paused,omitempty"`
			Size   *struct{ N int } `json:"size,omitempty"`
			Ports  []struct {
				Name string `json:"name"`
			} `json:"ports,omitempty"`
		} `json:"spec,omitzero"`
	}
	mux := oneWay(func(from *v1, to *v2) {
		for _, p := range from.Spec.Ports {
			to.Spec.Ports = append(to.Spec.Ports, struct {
				Name string `json:"name"`
			}{p.Name})
		}
	})
	for from, to := range map[string]string{
		`{"paused":false,"size":"","other":1}`:               `{"paused":false,"other":1}`,
		`{"size":"big","other":1}`:                           `{"other":1}`,
		`{"ports":[{"name":"a","public":false,"other":80}]}`: `{"ports":[{"name":"a","other":80}]}`,
	} {
		assert.JSONEq(t, "["+box("v2", to)+"]", converted(t, mux, "v2", box("v1", from)), from)
	}
}

// seconds reads "5m" as 300.
type seconds int

func (s *seconds) UnmarshalJSON(text []byte) error {
	d, err := time.ParseDuration(strings.Trim(string(text), `"`))
	*s = seconds(d.Seconds())
	return err
}

func TestTheOtherVersionReadsWhatAConversionWrote(t *testing.T) {
	type flag struct {
		On bool `json:"on"`
	}
	type optionalFlag struct {
		On *bool `json:"on,omitempty"`
	}
	type v1 struct {
		Spec struct {
			flag
			Inner   flag    `json:"inner"`
			Items   []flag  `json:"items,omitempty"`
			Count   int32   `json:"count"`
			Quiet   bool    `json:"quiet,omitempty"`
			Timeout seconds `json:"timeout,omitempty"`
		} `json:"spec"`
	}
	type v2 struct {
		Spec struct {
			optionalFlag
			Inner   *optionalFlag  `json:"inner,omitempty"`
			Items   []optionalFlag `json:"items,omitempty"`
			Count   int64          `json:"count"`
			Quiet   *bool          `json:"quiet,omitempty"`
			Timeout int            `json:"timeout,omitempty"`
		} `json:"spec"`
	}
	mux := oneWay(func(from *v1, to *v2) {
		to.Spec.On, to.Spec.Inner = &from.Spec.On, &optionalFlag{&from.Spec.Inner.On}
		to.Spec.Count, to.Spec.Timeout = int64(from.Spec.Count), int(from.Spec.Timeout)
		for _, item := range from.Spec.Items {
			to.Spec.Items = append(to.Spec.Items, optionalFlag{&item.On})
		}
	})
	const off = `"on":false,"inner":{"on":false}`
	for from, to := range map[string]string{
		`{}`:                      `{` + off + `}`,
		`null`:                    `{` + off + `}`,
		`{"on":null,"inner":{}}`:  `{` + off + `}`,
		`{"quiet":false}`:         `{` + off + `}`,
		`{"timeout":"5m"}`:        `{` + off + `,"timeout":300}`,
		`{"items":[{"id":1},{}]}`: `{` + off + `,"items":[{"id":1,"on":false},{"on":false}]}`,
	} {
		assert.JSONEq(t, "["+box("v2", to)+"]", converted(t, mux, "v2", box("v1", from)), from)
	}
	untyped := oneWay(func(from *struct {
		Spec flag `json:"spec"`
	}, to *map[string]any) {
		(*to)["spec"] = map[string]any{"on": from.Spec.On}
	})
	assert.JSONEq(t, "["+box("v2", `{"on":false}`)+"]", converted(t, untyped, "v2", box("v1", `{}`)))
}

func TestUntypedObjectsConvertToo(t *testing.T) {
	documents := oneWay(func(from, to *patch.Document) {
		assert.NoError(t, to.Set(from.Get("spec", "inches"), "spec", "length"))
	})
	maps := oneWay(func(from, to *map[string]any) {
		(*to)["spec"] = map[string]any{"length": (*from)["spec"].(map[string]any)["inches"]}
	})
	for _, mux := range []*admission.Mux{documents, maps} {
		assert.JSONEq(t, "["+box("v2", `{"length":4}`)+"]", converted(t, mux, "v2", box("v1", `{"inches":4,"dropped":1}`)))
	}
}

func TestAFailedConversionNamesTheObjectAndLogsNoContents(t *testing.T) {
	var log strings.Builder
	mux := boxes()
	mux.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
	for object, message := range map[string]string{
		box("v2", `{"feet":4}`):                          `Box "b" in "shop": from v1 to v3: 48 inches are no whole yards`,
		box("v1", `{"inches":13}`):                       `Box "b" in "shop": from v1 to v3: panic: unlucky 13`,
		box("v2", `{"feet":"4"}`):                        `Box "b" in "shop": from v2 to v1: spec.feet: cannot be read: it must be a whole number`,
		box("v9", `{}`):                                  `Box "b" in "shop": there is no conversion of Box from v9 to v3: the program knows v1, v2, v3`,
		`{"apiVersion":"example.com/v1","kind":"Crate"}`: "this program has no conversion of Crate from example.com/v1 to example.com/v3",
	} {
		assert.Contains(t, converted(t, mux, "v3", box("v1", `{"inches":36}`), object), message)
	}
	assert.Contains(t, log.String(), `level=ERROR msg=review phase=convert outcome=error uid=7 kind=example.com/Box to=example.com/v3 objects=2 handler="v1 to v3" error=panic`)
	assert.NotRegexp(t, "48 inches|unlucky", log.String())
}

func TestABadConversionReviewIsRefused(t *testing.T) {
	good := conversionReview("example.com/v2", box("v1", `{}`))
	for body, cause := range map[string]string{
		"":                                "must be a ConversionReview",
		good[:len(good)/2]:                "must be a ConversionReview",
		`{"request":{"hunter2":hunter2}}`: "must be a ConversionReview",
		creation("{}"):                    "must be a ConversionReview",
		strings.Replace(good, "k8s.io/v1", "k8s.io/v1beta1", 1): "must be a ConversionReview",
		conversionReview("", box("v1", `{}`)):                   "needs a uid and a desiredAPIVersion",
		conversionReview("example.com/v2", "1"):                 "must be an object",
		conversionReview("example.com/v2", "null"):              "must be an object",
	} {
		recorder := send(boxes(), "/convert", body)
		assert.Equal(t, http.StatusBadRequest, recorder.Code, body)
		assert.Contains(t, recorder.Body.String(), cause, body)
		assert.NotContains(t, recorder.Body.String(), "hunter2")
	}
	assert.Equal(t, http.StatusNotFound, send(admission.NewMux(), "/convert", good).Code)
}

func TestAListThatIsTooLongIsRefusedWithTheRemedy(t *testing.T) {
	// The limit is met within an object, whose decoder then reports an error of its own.
	start := strings.NewReader(`{"request":{"objects":[{"apiVersion":`)
	request := httptest.NewRequest(http.MethodPost, "/convert", io.MultiReader(start, iotest.ErrReader(&http.MaxBytesError{})))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	boxes().ServeHTTP(recorder, request)
	assert.Equal(t, http.StatusRequestEntityTooLarge, recorder.Code)
	assert.Contains(t, recorder.Body.String(), "larger than 128 MiB together: list them in pages")
}

func TestAnObjectOverTheLimitsOfAReviewStillConverts(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	assert.Equal(t, "["+box("v2", `{"deep":`+deep+`,"feet":1}`)+"]", converted(t, boxes(), "v2", box("v1", `{"deep":`+deep+`,"inches":12}`)))
}

func TestABadConversionPanics(t *testing.T) {
	same := func(_, _ *struct{}) error { return nil }
	for cause, c := range map[string][3]string{
		"built-in kind":         {"CronJob", "v1", "v2"},
		"write group/Kind":      {"example.com/v1/Box", "v1", "v4"},
		"is not a version":      {boxKind, "v1", "example.com/v4"},
		"are the same":          {boxKind, "v4", "v4"},
		"from v2 to v3 already": {boxKind, "v2", "v3"},
	} {
		assert.Contains(t, panicOf(func() { admission.Convert(boxes(), c[0], c[1], c[2], same, same) }), cause)
	}
}

func panicOf(call func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	call()
	return ""
}

func BenchmarkConvertAListOf500(b *testing.B) {
	objects := make([]string, 500)
	for i := range objects {
		objects[i] = box("v1", `{"inches":36,"notes":"`+strings.Repeat("x", 2000)+`"}`)
	}
	mux, body := boxes(), conversionReview("example.com/v2", objects...)
	for b.Loop() {
		require.Contains(b, send(mux, "/convert", body).Body.String(), `"Success"`)
	}
}
