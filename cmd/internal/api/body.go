package api

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// stallTimeout ends an upload from the network that has stalled, which would otherwise keep its spool file forever.
	stallTimeout = time.Minute
	// lingerTimeout is how long a refused caller may go on sending. Closing at once could discard the answer before it is read.
	lingerTimeout = 2 * time.Second
)

// answerEarly lets next answer at once, even if it has not read the whole body.
//
// To reuse a connection, net/http reads the rest of the body before it sends an answer, and waits for that without a limit.
// So every answer closes its connection, until the body has been read to its end.
func answerEarly(next http.Handler, mayStall bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Connection", "close")
		body := &requestBody{ReadCloser: r.Body, header: w.Header(), control: http.NewResponseController(w), mayStall: mayStall}
		watched := *r // net/http looks at the original's body, to handle Expect: 100-continue
		watched.Body = body
		next.ServeHTTP(w, &watched)
		if !body.ended {
			_ = body.control.SetReadDeadline(time.Now().Add(lingerTimeout))
		}
	})
}

// A requestBody keeps its connection open once it has been read to its end.
type requestBody struct {
	io.ReadCloser
	header   http.Header // of the answer
	control  *http.ResponseController
	mayStall bool
	ended    bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	if !b.mayStall {
		_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
		defer b.control.SetReadDeadline(time.Time{}) //nolint:errcheck // then the read has failed too
	}
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		b.ended = true
		b.header.Del("Connection")
	}
	return n, err
}
