package command

import (
	"context"
	"io"
)

// interruptible lets Ctrl-C end a wait for standard input, which it does not
// touch until it is read.
type interruptible struct {
	ctx    context.Context
	source io.Reader
	pipe   *io.PipeReader
}

func (r *interruptible) Read(p []byte) (int, error) {
	if r.pipe == nil {
		var writer *io.PipeWriter
		r.pipe, writer = io.Pipe()
		context.AfterFunc(r.ctx, func() { writer.CloseWithError(r.ctx.Err()) })
		go func() {
			_, err := io.Copy(writer, r.source)
			writer.CloseWithError(err)
		}()
	}
	return r.pipe.Read(p)
}
