"""A private copy of a Box2D world, which can go back to an earlier state in constant time.

Box2D shows neither the impulses that warm-start its solver nor how long a body has rested. So the
first step after a restore is solved cold, and a resting body takes up to half a second longer to
fall asleep. Everything else is carried over.
"""

import types
from typing import Any, NamedTuple

import Box2D  # type: ignore[import-untyped]

from mcts_rl.worlds.snapshots.engines import Unsuitable

_BODY = "type linearDamping angularDamping fixedRotation bullet gravityScale"
_FIXTURE = "density friction restitution"
_ANCHORS = {"localAnchorA": "GetLocalAnchorA", "localAnchorB": "GetLocalAnchorB"}
_ANGLE, _AXIS = {"referenceAngle": "GetReferenceAngle"}, {"localAxisA": "GetLocalAxisA"}
_MOTOR = {"enableMotor": "motorEnabled", "motorSpeed": "motorSpeed"}
_LIMIT = {"enableLimit": "limitEnabled", **_ANGLE, **_MOTOR}
_TORQUE = {"maxMotorTorque": "GetMaxMotorTorque"}
_JOINTS = {  # for each field of a joint's definition, what reads it
    "Revolute": {"lowerAngle": "lowerLimit", "upperAngle": "upperLimit", **_LIMIT, **_TORQUE},
    "Prismatic": {"lowerTranslation": "lowerLimit", "upperTranslation": "upperLimit"}
    | {"maxMotorForce": "maxMotorForce", **_LIMIT, **_AXIS},
    "Wheel": {"frequencyHz": "springFrequencyHz", "dampingRatio": "springDampingRatio"}
    | {"maxMotorTorque": "maxMotorTorque", **_MOTOR, **_AXIS},
    "Distance": {"length": "length", "frequencyHz": "frequency", "dampingRatio": "dampingRatio"},
    "Weld": {"frequencyHz": "GetFrequency", "dampingRatio": "GetDampingRatio", **_ANGLE},
    "Rope": {"maxLength": "maxLength"},
    "Friction": {"maxForce": "maxForce", "maxTorque": "maxTorque"},
}
_DRIVEN = "motorEnabled", "motorSpeed", "maxMotorTorque", "maxMotorForce", "length", "limits"


class _Saved(NamedTuple):
    bodies: dict[Any, tuple[Any, ...]]  # of those that exist and are not the real world's scenery
    joints: list[Any]
    touching: dict[tuple[int, int], tuple[Any, Any]]  # pairs of fixtures
    gravity: tuple[float, float]
    gone: set[int]


def address(thing: Any) -> int:
    return int(thing.this)


def _read(thing: Any, name: str) -> Any:
    if name == "maxMotorTorque" and hasattr(thing, "GetMaxMotorTorque"):
        name = "GetMaxMotorTorque"
    return value() if callable(value := getattr(thing, name)) else value


def _motion(body: Any) -> tuple[Any, ...]:
    speeds = body.linearVelocity.tuple, body.angularVelocity
    return (body.position.tuple, body.angle), *speeds, body.awake, body.active


def _touching(world: Any) -> list[Any]:
    return [contact for contact in world.contacts if contact.touching]


class PrivateWorld(Box2D.b2World):
    """`copies` holds its bodies, fixtures and joints, by the addresses of their originals."""

    contactListener: Any
    gravity: Any

    def __init__(self, real: Any) -> None:
        super().__init__(real.gravity.tuple, real.GetAllowSleeping())
        for name in ("continuousPhysics", "subStepping", "autoClearForces", "warmStarting"):
            setattr(self, name, getattr(real, name))
        self.copies, self.made = dict[int, Any](), list[Any]()
        self._moving = list[Any]()
        self._gone = set[int]()
        self._driven = list[Any]()
        self._events: list[tuple[str, Any]] | None = None  # owed to the listener since a restore
        self._warms = real.warmStarting
        for body in reversed(real.bodies):
            self._copy_body(body)
        for joint in reversed(real.joints):
            self._copy_joint(joint)
        pairs = ((x.fixtureA, x.fixtureB) for x in _touching(real))
        touching = [[self.copies[address(fixture)] for fixture in pair] for pair in pairs]
        self.start = self.save()._replace(touching={_pair(*x): tuple(x) for x in touching})
        self._fixture_count = self._count_fixtures()

    def _copy_body(self, body: Any) -> None:
        (position, angle), velocity, spin, awake, active = _motion(body)
        made = self.copies[address(body)] = super().CreateBody(
            **{name: getattr(body, name) for name in _BODY.split()},
            **{"position": position, "angle": angle, "awake": awake, "active": active},
            allowSleep=body.sleepingAllowed,
        )
        for fixture in reversed(body.fixtures):
            self.copies[address(fixture)] = made.CreateFixture(
                **{name: getattr(fixture, name) for name in _FIXTURE.split()},
                **{"shape": fixture.shape, "isSensor": fixture.sensor},
                filter=fixture.filterData,
            )
        if (made.mass, made.inertia) != (body.mass, body.inertia):
            made.massData = body.massData
        if body.type != Box2D.b2_staticBody:
            made.linearVelocity, made.angularVelocity = velocity, spin
            self._moving.append(made)

    def _copy_joint(self, joint: Any) -> None:
        kind = type(joint).__name__.removeprefix("b2").removesuffix("Joint")
        if kind not in _JOINTS:
            raise Unsuitable(f"it has a {kind.lower()} joint")
        given = {name: _read(joint, reader) for name, reader in (_JOINTS[kind] | _ANCHORS).items()}
        ends = {x: self.copies[address(getattr(joint, x))] for x in ("bodyA", "bodyB")}
        definition = getattr(Box2D, f"b2{kind}JointDef")(**ends, **given)
        definition.collideConnected = joint.collideConnected
        made = self.copies[address(joint)] = super().CreateJoint(definition)
        self._driven += [(made, name) for name in _DRIVEN if name in vars(type(made))]

    def _count_fixtures(self) -> int:
        return sum(
            len(body.fixtures) for body in self._moving[: len(self._moving) - len(self.made)]
        )

    # A step may make and destroy bodies. Stored states may need them, so they are only disabled.

    def CreateBody(self, *arguments: Any, **keywords: Any) -> Any:
        self.made.append(body := super().CreateBody(*arguments, **keywords))
        self._moving.append(body)
        return body

    def DestroyBody(self, body: Any) -> None:
        if body.joints:
            raise Unsuitable("a step destroys a body with a joint")
        self._gone.add(address(body))
        if body not in self._moving:  # it is scenery, which the stored states take to be there
            self.start.bodies.setdefault(body, _motion(body))
            self._moving.insert(0, body)
            self._fixture_count += len(body.fixtures)
        body.active = False

    def CreateJoint(self, *_: Any, **__: Any) -> Any:
        raise Unsuitable("a step makes or destroys a joint")

    DestroyJoint = CreateJoint

    @property
    def bodies(self) -> list[Any]:
        return [body for body in super().bodies if address(body) not in self._gone]

    def Step(self, *arguments: Any, **keywords: Any) -> None:
        events, self._events = self._events, None
        for name, contact in (events or ()) if self.contactListener else ():
            getattr(self.contactListener, name)(contact)
        self.warmStarting = self._warms and events is None
        super().Step(*arguments, **keywords)

    def save(self) -> _Saved:
        touching = {
            _pair(x.fixtureA, x.fixtureB): (x.fixtureA, x.fixtureB) for x in _touching(self)
        }
        return _Saved(
            {body: _motion(body) for body in self._moving},
            [_read(*place) for place in self._driven],
            touching if self._events is None else self._restored.touching,
            self.gravity.tuple,
            set(self._gone),
        )

    def restore(self, saved: _Saved) -> None:
        listener = self.contactListener
        self.contactListener = None
        self.gravity = saved.gravity
        self._restored, self._gone = saved, set(saved.gone)
        for (joint, name), value in zip(self._driven, saved.joints, strict=True):
            if _read(joint, name) != value:
                setattr(joint, name, value)
        states = [(x, saved.bodies.get(x) or self.start.bodies.get(x)) for x in self._moving]
        for body, state in states:
            if state is None:  # it was made later
                self._gone.add(address(body))
                body.active = False
            else:
                body.awake = False  # which clears its forces, and its time at rest
                body.transform, body.linearVelocity, body.angularVelocity = state[:3]
                body.awake = True
                body.active = state[4]
        # A step first tells the listener how contacts have changed since the step before.
        self.contactManager.FindNewContacts()
        super().Step(0, 0, 0)
        for body, state in states:
            if state and not state[3]:
                body.awake = False
        now = {_pair(x.fixtureA, x.fixtureB): x for x in _touching(self)}
        self._events = [
            ("EndContact", types.SimpleNamespace(fixtureA=one, fixtureB=other, touching=False))
            for pair, (one, other) in saved.touching.items()
            if pair not in now
        ] + [("BeginContact", x) for pair, x in now.items() if pair not in saved.touching]
        self.contactListener = listener

    def check(self) -> None:
        if self._count_fixtures() != self._fixture_count:
            raise Unsuitable("a step changes the fixtures of a body")


def _pair(one: Any, other: Any) -> tuple[int, int]:
    return min(address(one), address(other)), max(address(one), address(other))
