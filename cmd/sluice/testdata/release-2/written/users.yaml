# Written by sluice user. Keep it as secret as a token: the console's sessions are signed with these hashes.
users:
    - name: desk
      role: care
      password_hash: $2a$12$22KWyOJOcrRG.E5NepLh7O0iHQoSBJ/o84lrqEukt/DuG.Wx4/P7a
      token_hash: c2b967413f5678b4cd8b13f19f32441387fca3dac77d6c15db4d7b9aca7f9795
