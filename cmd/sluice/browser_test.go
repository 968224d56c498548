package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing/iotest"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A browser is a tab of headless Chromium. It fails the test on a script's error, or on a request to anywhere else.
type browser struct {
	workplace
	tab   context.Context
	proxy *recorder

	failedDownloads atomic.Int32
}

// A recorder stands between the browser and the service, under a prefix as a proxy might, and keeps the API's answers.
type recorder struct {
	url  string
	down atomic.Bool
	// cutsLinks breaks the connection of each download, after half of its body.
	cutsLinks atomic.Bool

	mu      sync.Mutex
	answers bytes.Buffer
}

func (w workplace) record(address string) *recorder {
	r := &recorder{}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		if r.down.Load() {
			return http.ErrServerClosed
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		if r.cutsLinks.Load() && response.Request.URL.Query().Has("ticket") {
			response.Header.Del("Content-Length") // as for a long file
			response.ContentLength = -1
			response.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body[:len(body)/2]), iotest.ErrReader(context.Canceled)))
		}
		if strings.HasPrefix(response.Request.URL.Path, "/v1/") {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.answers.Write(body)
		}
		return err
	}
	front := httptest.NewServer(http.StripPrefix("/sluice", proxy))
	w.Cleanup(front.Close)
	r.url = front.URL + "/sluice/"
	return r
}

// take returns the answers since it was last called.
func (r *recorder) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.answers.Reset()
	return r.answers.String()
}

func (w workplace) needChromium() string {
	path := os.Getenv("SLUICE_TEST_CHROMIUM")
	if path == "" {
		w.Skip("SLUICE_TEST_CHROMIUM does not name a browser")
	}
	return path
}

// browse opens the console of the service at an address.
func (w workplace) browse(address string) *browser {
	b := &browser{workplace: w, proxy: w.record(address)}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(w.needChromium()), chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("accept-lang", "en")}
	for name := range strings.FieldsSeq(`headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync
		disable-dev-shm-usage disable-extensions disable-default-apps disable-background-timer-throttling force-prefers-reduced-motion hide-scrollbars`) {
		options = append(options, chromedp.Flag(name, true))
	}
	// Chromium's own services must not reach out either.
	options = append(options, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	b.tab, _ = chromedp.NewContext(allocator)
	w.Cleanup(func() {
		_ = chromedp.Cancel(b.tab)
		stop()
	})
	check(chromedp.Listen(b.tab, b.watch))
	check(chromedp.ListenBrowser(b.tab, b.watch))
	must(chromedp.CallBrowser(b.tab, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: w.path("downloads"), EventsEnabled: new(true)}))
	must(chromedp.Call(b.tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	b.do(chromedp.EmulateViewport(wide, height), chromedp.Navigate(b.proxy.url))
	return b
}

func (b *browser) watch(event any) {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if to := e.Request.URL; !strings.HasPrefix(to, b.proxy.url) && !strings.HasPrefix(to, "data:") { // a date field's own icon is data
			b.Errorf("the page asked for %s", to)
		}
	case *cdpbrowser.EventDownloadProgress:
		if e.State == cdpbrowser.DownloadProgressStateCanceled {
			b.failedDownloads.Add(1)
		}
	case *runtime.EventExceptionThrown:
		b.Errorf("a script failed: %s", must(json.Marshal(e.ExceptionDetails)))
	case *cdplog.EventEntryAdded: // a breach of the content policy is one, and so is each refusal of the API
		if e.Entry.Level == cdplog.EntryLevelError && !strings.HasPrefix(e.Entry.URL, b.proxy.url+"v1/") {
			b.Errorf("the browser logged: %s (%s)", e.Entry.Text, e.Entry.URL)
		}
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.tab, steps...); err != nil {
		b.Fatal(err)
	}
}

// evaluate takes a script with a %s for each argument.
func evaluate[T any](b *browser, script string, args ...any) (T, error) {
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i] = must(json.Marshal(arg))
	}
	return chromedp.Run(b.tab, chromedp.Evaluate[T](fmt.Sprintf(script, quoted...), chromedp.EvalAwaitPromise))
}

// until waits for a script to be true. An error is no reason to stop, as the page may be loading.
func (b *browser) until(script string, args ...any) {
	b.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		reached, err := evaluate[bool](b, "Boolean("+script+")", args...)
		if reached {
			return
		} else if time.Since(start) > 45*time.Second {
			text, _ := evaluate[string](b, "document.body.innerText")
			b.Fatalf("never %s with %q (%v). The page says:\n%s", script, args, err, text)
		}
	}
}

// see waits for an element that is shown and has all the texts, whatever the spaces in it.
func (b *browser) see(selector string, texts ...string) {
	b.Helper()
	b.until(`[...document.querySelectorAll(%s)].some(e => e.checkVisibility() && (%s ?? []).every(text => e.innerText.replace(/\s+/g, " ").includes(text)))`, selector, texts)
}

func (b *browser) miss(selector string) {
	b.Helper()
	b.until("!document.querySelector(%s)", selector)
}

// open goes to a page such as "batches/june", and waits until nothing on it is loading.
func (b *browser) open(page string) {
	b.Helper()
	must(evaluate[bool](b, `location.hash === %[1]s || new Promise(done => { addEventListener("hashchange", () => done(true)); location.hash = %[1]s })`, "#/"+page))
	b.until(`document.querySelector(".page") && !document.querySelector(".loading")`)
}

// middle returns where an element is, once nothing covers it.
func (b *browser) middle(selector string) (x, y float64) {
	b.Helper()
	b.until(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		window.middle = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...middle));
	})(document.querySelector(%s))`, selector)
	at := must(evaluate[[2]float64](b, "middle"))
	return at[0], at[1]
}

func (b *browser) click(selector string) {
	b.Helper()
	b.do(chromedp.MouseClickXY(b.middle(selector)))
}

func (b *browser) doubleClick(selector string) {
	b.Helper()
	x, y := b.middle(selector)
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

func (b *browser) drop(file string) {
	b.Helper()
	x, y := b.middle(".drop")
	for _, kind := range []input.DispatchDragEventType{input.DispatchDragEventTypeDragEnter, input.DispatchDragEventTypeDragOver, input.DispatchDragEventTypeDrop} {
		data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{file}, DragOperationsMask: 1}
		must(chromedp.Call(b.tab, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: x, Y: y, Data: data}))
	}
}

// reach presses Tab until an element has the focus, which must show.
func (b *browser) reach(selector string) {
	b.Helper()
	b.see(selector)
	for presses := 0; !must(evaluate[bool](b, "document.activeElement.matches(%s)", selector)); presses++ {
		if presses == 80 {
			b.Fatalf("Tab never reaches %s", selector)
		}
		b.keys(kb.Tab)
	}
	b.until(`getComputedStyle(document.activeElement).outlineStyle !== "none"`)
}

func (b *browser) keys(keys string) { b.do(chromedp.KeyEvent(keys)) }

// press works a button by keyboard.
func (b *browser) press(action string) {
	b.Helper()
	b.reach("[data-action=" + action + "]")
	b.keys(kb.Enter)
}

// confirm waits for the dialog to close, which it does only on success.
func (b *browser) confirm() {
	b.Helper()
	b.press("confirm")
	b.miss("dialog[open]")
}

// fill types over what a field has.
func (b *browser) fill(name, text string) {
	b.Helper()
	b.reach("input[name=" + name + "]")
	must(evaluate[any](b, "document.activeElement.select()"))
	must(chromedp.Call(b.tab, input.InsertText, input.InsertTextParams{Text: text}))
}

// choose goes down a list to a value.
func (b *browser) choose(name, value string) {
	b.Helper()
	b.reach("select[name=" + name + "]")
	for range must(evaluate[int](b, "(list => [...list].findIndex(option => option.value === %s) - list.selectedIndex)(document.activeElement)", value)) {
		b.keys(kb.ArrowDown)
	}
	b.until("document.activeElement.value === %s", value)
}

func (b *browser) signIn(token string) {
	b.Helper()
	b.fill("token", token)
	b.keys(kb.Enter)
	b.see("nav") // the page has loaded again
}

const wide, narrow, height = 1360, 360, 860

// flaws lists what is wrong with the page as it is drawn.
const flaws = `[
	document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
	...[...document.querySelectorAll(".card, .tile, .notice, dialog[open]")].map(e => e.scrollWidth > e.clientWidth + 1 && "this overflows: " + e.innerText.slice(0, 80)),
	document.querySelector("u, img:not(.brand img)") && "a user's text became markup",
	...[...document.querySelectorAll("a, button, select, input:not([type=hidden])")].map(e => !(e.labels?.[0] ?? e).textContent.trim() && "this has no name: " + e.outerHTML),
	document.body.innerText.match(/.*(undefined|NaN|\[object|\{\w+\}).*/)?.[0],
].filter(Boolean)`

// inspect looks at the page in both languages, wide and narrow. SLUICE_TEST_SCREENSHOTS names a folder for pictures of it.
func (b *browser) inspect(name string) {
	b.Helper()
	for _, width := range []int64{narrow, wide} {
		b.do(chromedp.EmulateViewport(width, height))
		for range 2 {
			language := must(evaluate[string](b, `document.querySelector("#language").click(), scrollTo(0, 0), document.documentElement.lang`))
			view := fmt.Sprintf("%s.%s.%d", name, language, width)
			if found := must(evaluate[[]string](b, flaws)); len(found) > 0 {
				b.Errorf("%s: %q", view, found)
			}
			if folder := os.Getenv("SLUICE_TEST_SCREENSHOTS"); folder != "" {
				check(os.MkdirAll(folder, 0o777))
				check(os.WriteFile(filepath.Join(folder, view+".png"), b.picture(width), 0o666))
			}
		}
	}
}

// picture makes the window as long as the page, since Chromium leaves parts unpainted that are beyond it.
func (b *browser) picture(width int64) []byte {
	b.do(chromedp.EmulateViewport(width, must(evaluate[int64](b, "document.documentElement.scrollHeight"))))
	defer b.do(chromedp.EmulateViewport(width, height))
	return must(chromedp.Run(b.tab, chromedp.CaptureScreenshot()))
}
