package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

func openS3(bucket, prefix string) (*s3, error) {
	if s3utils.CheckValidBucketName(bucket) != nil || strings.Contains(bucket, ":") {
		return nil, errors.New("s3:// must be followed by a bucket's name. The server's address goes in AWS_ENDPOINT_URL")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL must be like https://host:9000, with no login and no path")
	}
	keys, err := s3Keys()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = dial
	transport.IdleConnTimeout = stallTime / 2
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      keys,
		Secure:     secure,
		Transport:  transport,
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: 1, // one attempt, as the store does the retrying
	})
	if err != nil {
		return nil, fmt.Errorf("%w. Check AWS_ENDPOINT_URL", err)
	}
	if prefix != "" {
		prefix += "/"
	}
	return &s3{client: client, transport: transport, bucket: bucket, prefix: prefix, partSize: 64 << 20}, nil
}

func s3Keys() (*credentials.Credentials, error) {
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	switch {
	case id != "" && secret != "":
		return credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")), nil
	case id != "" || secret != "":
		return nil, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set: set both")
	}
	return credentials.New(&keySearch{}), nil
}

var errNoRole = errors.New("there are no keys for S3, and the machine's role gave none. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")

// keySearch takes the keys from the shared files, or else from the machine's role.
// The client's own chain would pass over a broken profile, and in the end send requests with no signature.
// The errors of both sources are left out, since they can quote a secret.
type keySearch struct {
	until   time.Time
	hadRole bool
}

func (k *keySearch) IsExpired() bool { return !time.Now().Before(k.until) }

func (k *keySearch) Retrieve() (credentials.Value, error) {
	return k.RetrieveWithCredContext(&credentials.CredContext{})
}

func (k *keySearch) RetrieveWithCredContext(call *credentials.CredContext) (credentials.Value, error) {
	keys, err := new(credentials.FileAWSCredentials).RetrieveWithCredContext(call)
	if keys.AccessKeyID == "" {
		profile := os.Getenv("AWS_PROFILE")
		broken := err != nil && !errors.Is(err, fs.ErrNotExist) && err.Error() != `section "default" does not exist`
		if broken || profile != "" && err != nil {
			return keys, final(fmt.Errorf("the AWS profile %q cannot be read. Check AWS_PROFILE, and ~/.aws/credentials or AWS_SHARED_CREDENTIALS_FILE", cmp.Or(profile, "default")))
		}
		if keys, err = k.roleKeys(*call); err != nil {
			return keys, err
		}
	}
	// Keys in a file may be replaced at any time, and the others should be renewed early.
	k.until = time.Now().Add(max(time.Minute, time.Until(keys.Expiration)/2))
	return keys, nil
}

func (k *keySearch) roleKeys(call credentials.CredContext) (credentials.Value, error) {
	container := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") + os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") + os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if container == "" && strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return credentials.Value{}, final(errNoRole)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	call.Context = ctx
	keys, err := new(credentials.IAM).RetrieveWithCredContext(&call)
	switch {
	case err == nil:
		k.hadRole = true
		return keys, nil
	case k.hadRole: // so it is likely to come back
		return keys, errNoRole
	}
	return keys, final(errNoRole)
}
