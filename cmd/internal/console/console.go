// Package console holds the operator's web pages. They are served as they are
// written, and get all their data from the API, so they need no token themselves.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed static
var static embed.FS

// policy lets a page load and call nothing but its own origin. Trusted types make the browser refuse any text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// The system's MIME table may list .js as plain text, which a browser will not run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Mount adds the page at / and each of its files under /console/, and leaves all other paths to mux.
func Mount(mux *http.ServeMux) {
	_ = fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, _ error) error { // embedded files never fail
		switch {
		case name == "static/index.html":
			mux.Handle("GET /{$}", serve(name))
		case !entry.IsDir():
			mux.Handle("GET /console"+strings.TrimPrefix(name, "static"), serve(name))
		}
		return nil
	})
}

func serve(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		content, _ := static.ReadFile(name)
		header := w.Header()
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		// The browser revalidates each time, so it never mixes the files of two versions.
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
