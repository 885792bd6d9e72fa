"""The paper's scheme: raw keys, captions through a learned encryptor, and unencrypted masked pictures."""
