package blob

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// s3Settings replaces the AWS settings of whoever runs the tests.
func s3Settings(t *testing.T, endpoint string) {
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": "", "AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": secret,
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
}

func serveS3(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s3Settings(t, server.URL)
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
}

func TestARefusalFromS3NamesTheNextStep(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, hint string
	}{
		{404, "NoSuchBucket", "Create the bucket"},
		{403, "AccessDenied", "ListBucketMultipartUploads"},
		{403, "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY"},
		{400, "ExpiredToken", "AWS_SESSION_TOKEN"},
		{403, "RequestTimeTooSkewed", "clock"},
		{301, "PermanentRedirect", "AWS_REGION"},
		{404, "", "AWS_ENDPOINT_URL"}, // the page of a proxy
		{400, "", "AWS_ENDPOINT_URL"},
	} {
		var requests atomic.Int32
		serveS3(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			if c.code == "" {
				http.Error(w, fmt.Sprint(r.Header), c.status)
			} else {
				refuse(w, c.status, c.code)
			}
		})
		open(t, "s3://lists/a").wantOutOfReach(c.hint)
		if requests.Load() > 5 {
			t.Errorf("%v was tried again", c)
		}
	}
}

func TestWhereTheKeysForS3ComeFrom(t *testing.T) {
	const profiles = "[default]\naws_access_key_id=first\naws_secret_access_key=x\n[other]\naws_access_key_id=second\naws_secret_access_key=x\n"
	for _, c := range []struct{ id, file, profile, signer, problem string }{
		{id: "own", file: profiles, signer: "own"},
		{file: profiles, signer: "first"},
		{file: profiles, profile: "other", signer: "second"},
		{file: profiles, profile: "typo", problem: `profile "typo"`},
		{file: "[default]\naws_secret_access_key " + secret + "\n", problem: `profile "default"`},
		{file: "[other]\n", problem: "no keys"},
		{problem: "no keys"},
	} {
		var signature atomic.Value
		serveS3(t, func(w http.ResponseWriter, r *http.Request) {
			signature.Store(r.Header.Get("Authorization"))
			w.WriteHeader(http.StatusNoContent)
		})
		t.Setenv("AWS_ACCESS_KEY_ID", c.id)
		t.Setenv("AWS_SECRET_ACCESS_KEY", c.id)
		t.Setenv("AWS_PROFILE", c.profile)
		s := open(t, "s3://lists")
		if c.file != "" {
			s.must(os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(c.file), 0o600))
		}
		err := s.Remove(t.Context(), "a")
		if c.problem != "" {
			wantError(t, err, c.problem)
		} else if got := fmt.Sprint(signature.Load()); err != nil || !strings.Contains(got, "Credential="+c.signer+"/") {
			t.Errorf("%+v signed with %q, and gave %v", c, got, err)
		}
	}
}

func TestBadSettingsForS3AreRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"AWS_ENDPOINT_URL_S3", "localhost:9000"},
		{"AWS_ENDPOINT_URL_S3", "http://localhost:9000/lists"},
		{"AWS_ENDPOINT_URL_S3", "http://id:" + secret + "@localhost"},
		{"AWS_ACCESS_KEY_ID", ""},
	} {
		s3Settings(t, "http://localhost:9000")
		t.Setenv(c[0], c[1])
		_, err := Open("s3://lists")
		wantError(t, err, c[0])
	}
}

func TestARealS3RefusesAWrongBucketAndWrongKeys(t *testing.T) {
	onServer(t, "S3", func(s subject) {
		open(s.T, "s3://"+strings.ToLower(rand.Text())).wantOutOfReach("Create the bucket")
		s.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		open(s.T, s.location).wantOutOfReach("AWS_SECRET_ACCESS_KEY")
	})
}

// throughProxy opens the same store again, behind a proxy that may spoil each reply.
func throughProxy(s subject, spoil func(*http.Response) error) subject {
	target, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")))
	if err != nil || target.Scheme != "http" {
		s.Skip("this needs an endpoint with http://")
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse, proxy.FlushInterval, proxy.ErrorLog = spoil, -1, log.New(io.Discard, "", 0)
	server := httptest.NewServer(proxy)
	s.Cleanup(server.Close)
	s.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	return open(s.T, s.location)
}

// cutShort makes the proxy hang up in the middle of a reply.
func cutShort(reply *http.Response, size int64) {
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(reply.Body, size), reply.Body}
}

func TestS3CallsOutliveLostReplies(t *testing.T) {
	onServer(t, "S3", func(direct subject) {
		var seen sync.Map
		s := throughProxy(direct, func(reply *http.Response) error {
			request := reply.Request
			query := request.URL.Query()
			kind := fmt.Sprint(request.Method, request.URL.Path, query.Get("partNumber"), query.Has("uploads"), request.Header.Get("Range"))
			if _, again := seen.LoadOrStore(kind, true); !again {
				return errors.New("the reply is lost")
			}
			if request.Method == http.MethodGet {
				cutShort(reply, 4<<20)
			}
			return nil
		})
		for name, content := range map[string][]byte{"small": random(10), "large": random(large)} {
			s.put(name, content)
			s.wantContent(name, content)
			s.must(s.Remove(s.Context(), name))
			s.wantAbsent(name)
		}
		// The upload whose id was lost is left.
		if names, err := s.List(s.Context(), ""); err != nil || len(names) != 1 || !strings.HasPrefix(names[0], "large.part-") {
			s.Errorf("the listing is %q, with the error %v", names, err)
		}
	})
}

func TestAReadDoesNotGoOnInAnotherVersion(t *testing.T) {
	onServer(t, "S3", func(direct subject) {
		s := throughProxy(direct, func(reply *http.Response) error {
			if reply.ContentLength == 10_000 {
				cutShort(reply, 5000)
			}
			return nil
		})
		for _, change := range []func(){
			func() { direct.put("a", random(10_000)) },
			func() { direct.put("a", random(10)) },
			func() { direct.must(direct.Remove(direct.Context(), "a")) },
		} {
			direct.put("a", random(10_000))
			object, err := s.Get(s.Context(), "a")
			s.must(err)
			change()
			_, err = io.ReadAll(object)
			wantError(s.T, err, "while it was read")
			object.Close()
		}
	})
}
