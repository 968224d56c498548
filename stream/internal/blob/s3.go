package blob

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

// s3 is a backend in a bucket.
type s3 struct {
	client    *minio.Core
	transport *http.Transport
	bucket    string
	prefix    string // empty, or with a slash at its end
	partSize  int64  // a larger object is uploaded in parts
}

func (s *s3) get(ctx context.Context, name string, offset int64) (object, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	body, info, header, err := s.client.GetObject(ctx, s.bucket, s.prefix+name, options)
	switch minio.ToErrorResponse(err).Code {
	case minio.NoSuchKey:
		// The client says so for any bare 404, even that of a proxy with no bucket behind it.
		if _, err := s.listed(ctx, name); err != nil {
			return object{}, err
		}
		return object{}, errAbsent
	case minio.InvalidRange:
		return object{}, final(errChanged)
	}
	if err != nil {
		return object{}, err
	}
	if info.ETag == "" && info.Size == 0 { // SeaweedFS answers so for a folder
		if found, err := s.listed(ctx, name); !found {
			body.Close()
			return object{}, cmp.Or(err, errAbsent)
		}
	}
	if offset > 0 && header.Get("Content-Range") == "" {
		body.Close()
		return object{}, final(errors.New("the connection broke, and the server cannot go on from the middle"))
	}
	return object{body, info.ETag}, nil
}

// listed looks for a name in the bucket's listing, which fails if there is no bucket.
func (s *s3) listed(ctx context.Context, name string) (bool, error) {
	for first := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + name, MaxKeys: 1}) {
		return first.Key == s.prefix+name, first.Err
	}
	return false, ctx.Err()
}

func (s *s3) list(ctx context.Context, folder string) ([]string, error) {
	below := s.prefix
	if folder != "" {
		below += folder + "/"
	}
	// The uploads come first, so that one which ends meanwhile is not missed in both listings.
	uploads, err := s.uploads(ctx, below)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, upload := range uploads {
		names = append(names, s.uploadName(upload))
	}
	for found := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: below, Recursive: true}) {
		if found.Err != nil {
			return nil, found.Err
		}
		if !strings.HasSuffix(found.Key, "/") { // other tools mark folders with such keys
			names = append(names, strings.TrimPrefix(found.Key, s.prefix))
		}
	}
	return names, ctx.Err() // the listing stops without an error when ctx ends
}

func (s *s3) remove(ctx context.Context, name string) error {
	if err := s.abortUpload(ctx, name); err != nil {
		return err
	}
	err := s.client.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		_, err = s.listed(ctx, name)
	}
	return err
}

func (s *s3) close() error {
	s.transport.CloseIdleConnections()
	return nil
}

func (s *s3) explain(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return final(fmt.Errorf("%w. If the server has a private CA, name its certificate in SSL_CERT_FILE", err))
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return final(fmt.Errorf("%w. Start AWS_ENDPOINT_URL with http://", err))
	}
	if errors.Is(err, errNoRole) {
		return err
	}
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return fmt.Errorf("%w. Check that %s is up, and is the right AWS_ENDPOINT_URL", err, s.client.EndpointURL())
	}
	cause := fmt.Sprintf("%s answers %s", s.client.EndpointURL(), reply.Code)
	// A code with a space is the status of a page that is not from S3. Such a page may quote our headers.
	if !strings.Contains(reply.Code, " ") && reply.Message != "" {
		cause += " (" + strings.TrimSuffix(reply.Message, ".") + ")"
	}
	hint := "Check AWS_ENDPOINT_URL, and the server's log"
	switch status := reply.StatusCode; {
	case reply.Code == minio.NoSuchBucket:
		hint = "Create the bucket, or check its name and AWS_ENDPOINT_URL"
	case reply.Code == "RequestTimeTooSkewed":
		hint = "Set this machine's clock"
	case status == http.StatusMovedPermanently, reply.Code == minio.AuthorizationHeaderMalformed, reply.Code == minio.InvalidRegion:
		hint = strings.TrimSpace("Set AWS_REGION to the bucket's region " + reply.Region)
	case reply.Code == minio.AccessDenied:
		hint = "The keys need the rights " + s3Rights
	case status == http.StatusForbidden, status == http.StatusUnauthorized, strings.HasSuffix(reply.Code, "Token"):
		hint = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or the profile"
	case status >= 500 && status != http.StatusNotImplemented, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		reply.Code == "RequestTimeout", reply.Code == "OperationAborted", reply.Code == minio.NoSuchUpload:
		return fmt.Errorf("%s. Try again later", cause)
	}
	return final(fmt.Errorf("%s. %s", cause, hint))
}

const s3Rights = "s3:GetObject, PutObject, DeleteObject, AbortMultipartUpload, ListBucket and ListBucketMultipartUploads"
