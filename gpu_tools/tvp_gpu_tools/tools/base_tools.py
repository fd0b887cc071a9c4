"""The base tools. Listing them must be quick, so the code behind them is imported when one is called."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from tvp_gpu_tools.contract.arguments import Object, Place, Spot, Thing
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import BBox, Label, Question, Side
from tvp_gpu_tools.contract.sizes import Extent, Units, Way

if TYPE_CHECKING:
    from tvp_gpu_tools.contract.reading import Reading
    from tvp_gpu_tools.scene.look import Look

XYXY = Field(description="[left, top, right, bottom]")
PLACE = Field(description='A label, an object as for measure, a pixel as for point_3d, or a surveyed {"point": "A"}.')
SAME_OBJECT_OVERLAP = 0.92
Objects = Annotated[list[Object] | None, BeforeValidator(lambda one: [one] if isinstance(one, str | dict) else one)]


def loc(image: "Look", object_prompt: Annotated[Label, Field(description="A plain noun: 'chair'.")]) -> list[list[int]]:
    """Find objects. Gives one [left, top, right, bottom] box for each, best first, and none if it is absent."""
    boxes = [found.box_xyxy for found in image.scene.find(object_prompt)]
    for number, box in enumerate(boxes, 1):
        image.sketch.outline(box, f"{object_prompt} {number}")
    return [image.frame.outward(box) for box in boxes]


def depth(image: "Look", bbox: Annotated[BBox, XYXY]) -> float:
    """The rough depth in metres at the middle of a box. measure's camera_distance_m is better."""
    depth_m = image.scene.central_depth_m(bbox) * image.scene.scale.factor * float(image.scale[0])
    image.sketch.outline(bbox, f"depth {depth_m:.2f} m")
    return depth_m


def vqa(image: "Look", question: Question, bbox: Annotated[BBox | None, XYXY] = None) -> str:
    """Ask the language model a short question about the photo, or about one box in it. Costs a model call."""
    return image.ask(question, bbox)


def same_object(image: "Look", bbox1: Annotated[BBox, XYXY], bbox2: Annotated[BBox, XYXY]) -> bool:
    """Whether two boxes are all but the same, and so round one object."""
    from tvp_gpu_tools.scene.detection import overlap

    return overlap(bbox1, bbox2)[0] > SAME_OBJECT_OVERLAP


def get_2D_object_size(image: "Look", bbox: Annotated[BBox, XYXY]) -> tuple[int, int]:
    """A box's width and height in pixels. These are not real sizes: use measure for those."""
    width, height = image.frame.outward([bbox[2] - bbox[0], bbox[3] - bbox[1]])
    return width, height


def measure(image: "Look", thing: Thing) -> "Reading":
    """Fit an upright 3D box round a whole object, hidden parts included. Gives height_m, width_m (across its own
    front), depth_m, length_m (longest horizontal side), volume_m3, center_m [x right, y up from the floor, z ahead],
    bottom_m, top_m, yaw_deg, camera_distance_m, intervals (90% ranges), unseen (sides not in view), assumed (sizes
    that rest on what is typical) and cut (sizes that run out of the frame). A flat thing by a reference
    sheet or coin also has its outline's area_m2. Label and bbox are usually enough."""
    from tvp_gpu_tools.tools import readings

    return readings.measure(image, thing)


def camera(image: "Look") -> "Reading":
    """The photo's focal_px, up (x right, y down, z ahead), pitch_deg (down), height_m above the floor, and the sources
    of each."""
    from tvp_gpu_tools.tools import readings

    return readings.camera(image)


def point_3d(image: "Look", spot: Spot) -> "Reading":
    """A pixel, or a surveyed point such as {"point": "A"}, in 3D. Gives point_m [x right, y up from the floor, z
    ahead], height_m, camera_distance_m and, with a reference sheet or coin, from_reference_m (out from its plane)."""
    from tvp_gpu_tools.tools import readings

    return readings.point(image, spot)


def distance(image: "Look", a: Annotated[Place, PLACE], b: Annotated[Place, PLACE]) -> "Reading":
    """How far apart two objects or points are. Gives distance_m (between centres), gap_m (the clear space between
    them), horizontal_gap_m and vertical_gap_m."""
    from tvp_gpu_tools.tools import comparisons

    return comparisons.distance(image, a, b)


def relation(
    image: "Look",
    a: Annotated[Place, PLACE],
    b: Annotated[Place, PLACE],
    viewpoint: Annotated[Literal["camera", "b"], Field(description="'b': b's own left, right and front.")] = "camera",
) -> "Reading":
    """Where a is, relative to b. Gives the booleans left, right, above, below, in_front, behind, on (a rests on b),
    over (their footprints overlap) and closer (to the camera), and the offsets right_m, up_m and front_m."""
    from tvp_gpu_tools.tools import comparisons

    return comparisons.relation(image, a, b, viewpoint)


def area(
    image: "Look",
    outline: Annotated[
        list[Place], Field(min_length=3, max_length=100, description="Its corners in order round it, as for distance.")
    ],
) -> "Reading":
    """The size of a flat shape: a floor, a wall, a top. Gives area_m2, perimeter_m and sides_m (a list)."""
    from tvp_gpu_tools.tools import outlines

    return outlines.area(image, outline)


def angle(image: "Look", a: Place, b: Place, c: Place | None = None) -> "Reading":
    """Gives angle_deg at b, between places as for distance. Without c, the slope of the line from level."""
    from tvp_gpu_tools.tools import outlines

    return outlines.angle(image, a, b, c)


def will_fit(
    image: "Look",
    item: Annotated[Extent, Field(description="'200 x 90 x 85 cm' (width, depth, height), one length, or an object.")],
    between: Annotated[
        list[Place] | None,
        Field(
            min_length=2,
            max_length=4,
            description="A gap's two ends, as for distance. Or end, corner, end of an opening, a corner or a top.",
        ),
    ] = None,
    space: Annotated[Extent | None, Field(description="Or an object (a doorway, a desk), or '76 x 198 cm'.")] = None,
    side: Annotated[Side | None, Field(description="Of an object: the one side to fit.")] = None,
    space_side: Annotated[Side | None, Field(description="The space's, if not the same.")] = None,
    how: Annotated[Way | None, Field(description="Tries all three sides of the item.")] = None,
    upright: Annotated[bool, Field(description="It may not be tipped.")] = False,
) -> "Reading":
    """Whether an item goes through an opening (turned, tilted or on end), into a gap or corner, or onto a top, past
    what stands there. Gives verdict ('fits', 'does not fit' or 'too close to call'), margin_m, needed_m, available_m,
    check (what to measure with a tape) and, for three sides, how and in_the_way."""
    from tvp_gpu_tools.tools import fitting

    is_carried = isinstance(item, Thing) and not (side or space_side) and fitting.is_a_doorway(space)
    is_a_length = not (how or upright or is_carried or len(between or ()) > 2)
    if is_a_length and not isinstance(item, list) and not isinstance(space, list):
        return fitting.one_length(image, item, between, space, side or "width", space_side or side or "width")
    if isinstance(item, float) or (isinstance(item, list) and len(item) < 3):
        raise UserError("bad_input", "This needs all three sides of the item; give them as '200 x 90 x 85 cm'.")
    return fitting.all_sides(image, item, between, space, how, upright=upright)


def inventory(
    image: "Look",
    objects: Annotated[Objects, Field(max_length=40, description="Only these labels or objects.")] = None,
    csv: Annotated[bool, Field(description="Give the rows as CSV text.")] = False,
) -> "Reading":
    """List everything found in the photo. Gives items (rows of label, bbox, width_m, depth_m, height_m, volume_m3 and
    intervals), their total volume_m3, and a CSV file."""
    from tvp_gpu_tools.tools import listing

    return listing.inventory(image, objects or [], as_csv=csv)


def view(
    image: "Look",
    kind: Literal["crop", "boxes", "floor", "depth", "plan", "dimensions", "room_plan"] = "crop",
    bbox: Annotated[BBox | None, Field(description="The region to zoom in on.")] = None,
    objects: Annotated[Objects, Field(max_length=20, description="Labels or objects to draw.")] = None,
    outline: Annotated[
        list[Place] | None, Field(min_length=2, max_length=40, description="For room_plan: corners along the walls.")
    ] = None,
    units: Units = "cm",
) -> str:
    """Draw a picture: the photo or a zoomed, brightened part with pixel ticks (to read off boxes and points), 3D
    boxes, the floor grid and horizon, the depth map, or a plan from above. Crop, floor and plan show the survey.
    To hand to someone, in their units: dimensions (an object with dimension lines) and room_plan (with lengths)."""
    from tvp_gpu_tools.tools import dimensions, room_plan, views

    if kind == "dimensions":
        return dimensions.dimensions(image, objects or [], bbox, units)
    if kind == "room_plan":
        return room_plan.room_plan(image, objects, outline or [], units)
    return views.show(image, kind, bbox, objects or [])


PAPER_TOOLS = (loc, depth, vqa, same_object, get_2D_object_size)
BASE_TOOLS = {
    function.__name__: Tool(function)
    for function in (
        *PAPER_TOOLS,
        measure,
        camera,
        point_3d,
        distance,
        relation,
        area,
        angle,
        will_fit,
        inventory,
        view,
    )
}
