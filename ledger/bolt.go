package ledger

import (
	"bytes"
	"errors"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// This file has every call into bbolt that reads the pages of an open file.
// Each defers [tagBoltPanic], so that a corrupt page is reported as damage.

func begin(db *bolt.DB, writable bool) (*bolt.Tx, error) {
	defer tagBoltPanic()
	return db.Begin(writable)
}

// end commits a writable transaction unless it has failed, and otherwise rolls it back.
func end(tx *bolt.Tx, failure error) error {
	defer tagBoltPanic()
	if failure == nil && tx.Writable() {
		return tx.Commit()
	}
	return errors.Join(failure, tx.Rollback())
}

// bucket returns a bucket by name, or nil if it does not exist.
func (v *View) bucket(name []byte) *bucket {
	defer tagBoltPanic()
	return (*bucket)(v.tx.Bucket(name))
}

// bucketNames lists the buckets whose names have a prefix.
func (v *View) bucketNames(prefix string) (names [][]byte) {
	defer tagBoltPanic()
	c := v.tx.Cursor()
	for name, _ := c.Seek([]byte(prefix)); bytes.HasPrefix(name, []byte(prefix)); name, _ = c.Next() {
		names = append(names, bytes.Clone(name))
	}
	return names
}

// deleteBucket deletes a bucket, if it exists.
func (v *View) deleteBucket(name []byte) error {
	defer tagBoltPanic()
	if err := v.tx.DeleteBucket(name); !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return err
	}
	return nil
}

// resetBucket replaces a bucket, which need not exist, by an empty one.
func (v *View) resetBucket(name []byte) error {
	defer tagBoltPanic()
	if err := v.deleteBucket(name); err != nil {
		return err
	}
	_, err := v.tx.CreateBucket(name)
	return err
}

type bucket bolt.Bucket

func (b *bucket) Get(key []byte) []byte {
	defer tagBoltPanic()
	return (*bolt.Bucket)(b).Get(key)
}

func (b *bucket) Put(key, value []byte) error {
	defer tagBoltPanic()
	return (*bolt.Bucket)(b).Put(key, value)
}

func (b *bucket) Delete(key []byte) error {
	defer tagBoltPanic()
	return (*bolt.Bucket)(b).Delete(key)
}

func (b *bucket) Bucket(name []byte) *bucket {
	defer tagBoltPanic()
	return (*bucket)((*bolt.Bucket)(b).Bucket(name))
}

func (b *bucket) CreateBucket(name []byte) (*bucket, error) {
	defer tagBoltPanic()
	created, err := (*bolt.Bucket)(b).CreateBucket(name)
	return (*bucket)(created), err
}

func (b *bucket) DeleteBucket(name []byte) error {
	defer tagBoltPanic()
	return (*bolt.Bucket)(b).DeleteBucket(name)
}

func (b *bucket) Stats() bolt.BucketStats {
	defer tagBoltPanic()
	return (*bolt.Bucket)(b).Stats()
}

func (b *bucket) Cursor() *cursor {
	defer tagBoltPanic()
	return (*cursor)((*bolt.Bucket)(b).Cursor())
}

type cursor bolt.Cursor

func (c *cursor) Seek(target []byte) (key, value []byte) {
	defer tagBoltPanic()
	return (*bolt.Cursor)(c).Seek(target)
}

func (c *cursor) Next() (key, value []byte) {
	defer tagBoltPanic()
	return (*bolt.Cursor)(c).Next()
}

func (c *cursor) Prev() (key, value []byte) {
	defer tagBoltPanic()
	return (*bolt.Cursor)(c).Prev()
}

func (c *cursor) Last() (key, value []byte) {
	defer tagBoltPanic()
	return (*bolt.Cursor)(c).Last()
}
