"""Putting a backup in place without undoing erasures, holds, revocations or the audit log."""

from resight.gallery.restore.restoring import Restored, restore_backup

__all__ = ["Restored", "restore_backup"]
