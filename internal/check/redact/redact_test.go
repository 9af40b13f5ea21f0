package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecret(t *testing.T) {
	for _, c := range []struct{ object, earlier, want string }{
		{`{"kind":"ConfigMap","data":{"a":"1"}}`, `{}`, `{"kind":"ConfigMap","data":{"a":"1"}}`},
		{`{"kind":"Secret","data":["1"],"stringData":"2"}`, `{}`, `{"kind":"Secret","data":"(hidden)","stringData":"(hidden)"}`},
		{
			`{"kind":"Secret","data":{"a":"1","b":"2"},"stringData":{"c":3}}`, `{"data":{"a":"1","b":"0"}}`,
			`{"kind":"Secret","data":{"a":"(hidden)","b":"(hidden, changed)"},"stringData":{"c":"(hidden)"}}`,
		},
		{
			`{"kind":"Secret","metadata":{"annotations":{"last-applied":"{\"data\":1}","team":"a"}}}`, `{}`,
			`{"kind":"Secret","metadata":{"annotations":{"last-applied":"(hidden)","team":"a"}}}`,
		},
		{
			`{"kind":"Secret","metadata":{"labels":{"copy":"x-hunter2","team":"a"}},"type":"Opaque","stringdata":{"p":"hunter2","q":"a"}}`, `{}`,
			`{"kind":"Secret","metadata":{"labels":{"copy":"(hidden)","team":"a"}},"type":"Opaque","stringdata":{"p":"(hidden)","q":"(hidden)"}}`,
		},
	} {
		got, err := Secret([]byte(c.object), []byte(c.earlier))
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(got))
	}
}
