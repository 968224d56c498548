package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/minio/minio-go/v7"
)

const mostParts = 10_000 // S3's limit

// put signs the hash of each request's body, so that the server refuses a damaged one.
// DisableContentSha256 only turns off signing in chunks, which not every server knows.
func (s *s3) put(ctx context.Context, name string, content *io.SectionReader) error {
	key := s.prefix + name
	if content.Size() > s.partSize {
		return s.putInParts(ctx, key, content)
	}
	sum, err := hash(content)
	if err != nil {
		return err
	}
	_, err = s.client.PutObject(ctx, s.bucket, key, fromStart(content), content.Size(), "", sum, minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

func (s *s3) putInParts(ctx context.Context, key string, content *io.SectionReader) error {
	id, err := s.client.NewMultipartUpload(ctx, s.bucket, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	parts, err := s.putParts(ctx, key, id, content)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, key, id, parts, minio.PutObjectOptions{})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.bucket, key, id) // if this fails, List shows the upload
	}
	return err
}

// putParts retries each part by itself, so that one failure does not repeat a long upload.
func (s *s3) putParts(ctx context.Context, key, id string, content *io.SectionReader) ([]minio.CompletePart, error) {
	var parts []minio.CompletePart
	size := max(s.partSize, content.Size()/mostParts+1)
	for offset := int64(0); offset < content.Size(); offset += size {
		part := io.NewSectionReader(content, offset, min(size, content.Size()-offset))
		sum, err := hash(part)
		if err != nil {
			return nil, err
		}
		options := minio.PutObjectPartOptions{Sha256Hex: sum, DisableContentSha256: true}
		var stored minio.ObjectPart
		err = retry(ctx, s.explain, func() (err error) {
			stored, err = s.client.PutObjectPart(ctx, s.bucket, key, id, len(parts)+1, fromStart(part), part.Size(), options)
			return err
		})
		if err != nil {
			return nil, final(err)
		}
		parts = append(parts, minio.CompletePart{PartNumber: len(parts) + 1, ETag: stored.ETag})
	}
	return parts, nil
}

// uploads returns the unfinished uploads whose keys start with prefix.
func (s *s3) uploads(ctx context.Context, prefix string) ([]minio.ObjectMultipartInfo, error) {
	var uploads []minio.ObjectMultipartInfo
	var key, id string
	for {
		page, err := s.client.ListMultipartUploads(ctx, s.bucket, prefix, key, id, "", 1000)
		if err != nil {
			return nil, err
		}
		uploads = append(uploads, page.Uploads...)
		if !page.IsTruncated {
			return uploads, nil
		}
		if page.NextKeyMarker == key && page.NextUploadIDMarker == id {
			return nil, final(errors.New("the server's list of unfinished uploads does not go on after its first pages. Abort them with the server's own tools"))
		}
		key, id = page.NextKeyMarker, page.NextUploadIDMarker
	}
}

// uploadName is what List calls an unfinished upload. Its id is hashed, as that may hold any character.
func (s *s3) uploadName(upload minio.ObjectMultipartInfo) string {
	sum := sha256.Sum256([]byte(upload.UploadID))
	return fmt.Sprintf("%s%s%x", strings.TrimPrefix(upload.Key, s.prefix), partMark, sum[:12])
}

// abortUpload drops the unfinished upload that has this name, if there is one.
func (s *s3) abortUpload(ctx context.Context, name string) error {
	mark := strings.LastIndex(name, partMark)
	if mark < 0 {
		return nil
	}
	uploads, err := s.uploads(ctx, s.prefix+name[:mark])
	for _, upload := range uploads {
		if s.uploadName(upload) == name {
			err = s.client.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID)
		}
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchUpload {
		return nil
	}
	return err
}

func hash(content *io.SectionReader) (string, error) {
	sum := sha256.New()
	err := copyAll(sum, fromStart(content))
	return hex.EncodeToString(sum.Sum(nil)), err
}
