package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/vault"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/datadir"
	"github.com/rota/rota/server/auth"
)

const adminName = "admin"

// openVault makes a key only for a database that has none, and refuses any key but the database's.
func openVault(ctx context.Context, db *store.Store, data datadir.Dir) (*vault.Vault, error) {
	saved, err := data.Read(datadir.Key)
	if err != nil {
		return nil, err
	}
	key := cmp.Or(datadir.KeyFromVariable(), saved)
	return store.Get(ctx, db, func(tx *store.Tx) (*vault.Vault, error) {
		known, err := tx.Setting(store.KeySetting)
		if err != nil {
			return nil, err
		}
		advice := fmt.Sprintf("put the key that it was set up with in %s, or in %s", data.Path(datadir.Key), datadir.KeyVariable)
		if key == "" && known != "" {
			return nil, fmt.Errorf("the database has a secrets key and this server has none: %s", advice)
		}
		if key == "" {
			key = rand.Text() + rand.Text()
			if err := data.Write(datadir.Key, key); err != nil {
				return nil, err
			}
		}
		v, err := vault.New(key)
		if err != nil {
			return nil, err
		}
		fingerprint := v.Fingerprint()
		if known != "" && known != fingerprint {
			return nil, fmt.Errorf("this server's secrets key is not the database's: %s", advice)
		}
		return v, tx.SaveSetting(store.KeySetting, fingerprint)
	})
}

// adminToken returns the token in the data folder. If that is missing or has been revoked, it makes another:
// whoever can read the folder has the database anyway, and so is never locked out.
func adminToken(ctx context.Context, db *store.Store, data datadir.Dir) (value string, isNew bool, err error) {
	value, err = data.Read(datadir.AdminToken)
	if err != nil {
		return "", false, err
	}
	if _, valid, err := db.Read(ctx).TokenWithHash(auth.Hash(value)); valid || err != nil {
		return value, false, err
	}
	value = auth.NewToken()
	err = db.Update(ctx, func(tx *store.Tx) error {
		name, err := freeAdminName(tx.Reader)
		if err != nil {
			return err
		}
		token := model.Token{Name: name, Hash: auth.Hash(value), Role: model.RoleAdmin, CreatedAt: model.At(tx.Now)}
		if err := tx.SaveToken(token); err != nil {
			return err
		}
		return tx.Audit("(server)", "created token", name, "for the data folder")
	})
	if err != nil {
		return "", false, err
	}
	return value, true, data.Write(datadir.AdminToken, value)
}

// freeAdminName leaves alone the tokens in the data folders of a cluster's other servers.
func freeAdminName(r *store.Reader) (string, error) {
	for name, n := adminName, 2; ; name, n = fmt.Sprintf("%s-%d", adminName, n), n+1 {
		_, isToken, err := r.Token(name)
		if err != nil {
			return "", err
		}
		if _, isUser, err := r.User(name); err != nil || !isToken && !isUser {
			return name, err
		}
	}
}
